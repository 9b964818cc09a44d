#include "server.h"

#include "front_desk.h"
#include "listener.h"

namespace mpnet::server {

void serve(const std::string& model, const Settings& settings, const Options& options) {
  Log log(options.json_output);
  Listener listener(options, log);  // First, so that a port in use costs no download.
  const ServedModel served(model, settings, options);
  log.write("loaded " + served.names().front(),
            {{"task", to_string(served.task())},
             {"compute_type", to_string(served.base().compute_type())},
             {"threads", served.base().threads()}});

  Metrics metrics;
  Service service(served.base(), options, metrics);
  FrontDesk desk({served, options, metrics}, service, listener.helpers(), log);
  listener.run(desk);
}

}  // namespace mpnet::server

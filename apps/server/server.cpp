#include "server.h"

#include "front_desk.h"
#include "listener.h"

namespace mpnet::server {

void serve(const std::string& model, const Settings& settings, const Options& options) {
  Log log(options.json_output);
  Listener listener(options, log);  // First, so that a port in use costs no download.
  const ServedModel served(model, settings, options);
  for (const std::string& flag : options.ignored_flags) log.write(flag + " has no effect here");
  log.write("loaded " + served.names().front(),
            {{"task", to_string(served.task())},
             {"compute_type", to_string(served.base().compute_type())},
             {"threads", served.base().threads()}});

  Metrics metrics;
  FrontDesk desk({served, options, metrics}, listener.helpers(), log);
  listener.run(desk);
}

}  // namespace mpnet::server

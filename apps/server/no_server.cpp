#include <mpnet/error.h>

#include "server.h"

namespace mpnet::server {

void serve(const std::string& /*model*/, const Settings& /*settings*/, const Options& /*options*/) {
  throw Error("this build has no server; configure it with -DMPNET_BUILD_SERVER=ON");
}

}  // namespace mpnet::server

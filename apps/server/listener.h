#pragma once

#include <memory>

#include "http.h"
#include "log.h"
#include "server.h"

namespace mpnet::server {

/// The port, and the thread that serves every socket. It must outlive whatever holds an Exchange.
class Listener {
 public:
  /// Takes the address, or throws Error. Clients are refused until `run`.
  Listener(const Options& options, Log& log);
  ~Listener();

  Helpers helpers();

  /// Returns after SIGTERM or SIGINT, when the last accepted request has its answer.
  void run(Application& application);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace mpnet::server

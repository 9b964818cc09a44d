#pragma once

// What the sockets and the routes know of each other.

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "memory.h"
#include "refusal.h"

namespace mpnet::server {

using Clock = std::chrono::steady_clock;

struct Request {
  std::string method;
  std::string path;  ///< Without the query.
  std::string authorization;
  std::string origin;
  std::string requested_headers;  ///< Of a CORS preflight.
  Clock::time_point start;
};

struct Response {
  unsigned status = 200;
  std::string body{};
  const char* type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers{};
};

/// A request that is waiting for its answer.
struct Exchange {
  explicit Exchange(MemoryBudget& budget) : memory(budget) {}

  Request request;
  std::string body;
  Reservation memory;
  std::atomic<bool> abandoned = false;    ///< The client has gone, and needs no answer.
  std::function<void(Response)> respond;  ///< To be called once, on any thread.
};

/// Runs a job on another thread than the one that serves the sockets.
using Helpers = std::function<void(std::function<void()>)>;

/// It is called on the sockets' thread, so it must return at once.
class Application {
 public:
  virtual ~Application() = default;

  /// An answer that needs only the header, if there is one.
  virtual std::optional<Response> screen(const Request& request) = 0;
  virtual void handle(std::shared_ptr<Exchange> exchange) = 0;
  virtual Response refuse(const Request& request, const Refusal& refusal) = 0;
  virtual void note_abandoned(const Request& request) = 0;
};

}  // namespace mpnet::server

#pragma once

#include "http.h"
#include "log.h"
#include "routes.h"

namespace mpnet::server {

/// Takes each request to its route and the service, and accounts for how it ended.
class FrontDesk final : public Application {
 public:
  FrontDesk(Site site, Helpers helpers, Log& log)
      : site_(site),
        helpers_(std::move(helpers)),
        log_(log),
        service_(site.model.base(), site.options, site.metrics) {}

  std::optional<Response> screen(const Request& request) override;
  void handle(std::shared_ptr<Exchange> exchange) override;
  Response refuse(const Request& request, const Refusal& refusal) override;
  void note_abandoned(const Request& request) override;

 private:
  struct Visit;

  /// Runs it here if it is `light`, or else on a helper. Its exception becomes the answer.
  void step(const std::shared_ptr<Exchange>& exchange, bool light, std::function<void()> act);
  void begin(const std::shared_ptr<Exchange>& exchange);
  void conclude(const Visit& visit, const Outcome& outcome);
  void count(const char* event, std::size_t inputs);
  void account(const Request& request, const Outcome& outcome, Response& response);

  Site site_;
  Helpers helpers_;
  Log& log_;
  std::atomic<Clock::time_point> next_overload_line_{};
  Service service_;  // Last, since its threads call back until it is destroyed.
};

}  // namespace mpnet::server

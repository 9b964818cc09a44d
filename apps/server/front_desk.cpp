#include "front_desk.h"

#include <algorithm>
#include <cmath>

#include "access.h"
#include "errors.h"

namespace mpnet::server {
namespace {

// Up to these sizes, reading or writing is quicker than handing it to another thread.
constexpr std::size_t kLightBody = 4096;
constexpr std::size_t kLightAnswer = 1 << 15;

template <class Route>
const Route* find(std::span<const Route> routes, std::string_view path) {
  const auto found = std::ranges::find(routes, path, &Route::path);
  return found == routes.end() ? nullptr : &*found;
}

// For the log. Any other path is the client's own text.
std::string route_name(const Request& request) {
  return find(pages(), request.path) != nullptr || find(endpoints(), request.path) != nullptr
             ? request.path
             : "(unknown)";
}

std::size_t bytes_in(const std::vector<Output>& outputs) {
  std::size_t bytes = 0;
  for (const Output& output : outputs)
    bytes += output.values.values().size_bytes() + output.json.size();
  return bytes;
}

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

const char* family_of(const ServedModel& model) {
  return model.task() == Task::embed ? "embed" : "predict";
}

}  // namespace

struct FrontDesk::Visit {
  Visit(std::shared_ptr<Exchange> given, const Options& options)
      : exchange(std::move(given)),
        body(std::exchange(exchange->body, {}), options, exchange->memory) {}

  std::shared_ptr<Exchange> exchange;
  Body body;
  decltype(Call::write) write;
};

std::optional<Response> FrontDesk::screen(const Request& request) try {
  const Page* const page = find(pages(), request.path);
  const Endpoint* const endpoint = find(endpoints(), request.path);
  Response response;
  if (page != nullptr && (request.method == "GET" || request.method == "HEAD")) {
    if (page->needs_key) require_key(request, site_.options);
    response.body = page->text(site_);
    if (page->schema == nullptr) response.type = "text/plain; version=0.0.4; charset=utf-8";
  } else if (endpoint != nullptr && request.method == "POST") {
    require_key(request, site_.options);
    return std::nullopt;
  } else if (page == nullptr && endpoint == nullptr) {
    throw Refusal(Fault::unknown_route, "there is no such route; /openapi.json lists them");
  } else if (!is_allowed_preflight(request, site_.options)) {
    const char* const methods = page == nullptr       ? "POST"
                                : endpoint == nullptr ? "GET, HEAD"
                                                      : "GET, HEAD, POST";
    response = refuse(request, {Fault::wrong_method, "{} takes only {}", request.path, methods});
    response.headers.emplace_back("Allow", methods);
    return response;
  }
  add_cors_headers(request, site_.options, response);
  return response;
} catch (const Refusal& refusal) {
  return refuse(request, refusal);
}

void FrontDesk::handle(std::shared_ptr<Exchange> exchange) {
  step(exchange, exchange->body.size() <= kLightBody, [this, exchange] { begin(exchange); });
}

void FrontDesk::step(const std::shared_ptr<Exchange>& exchange, bool light,
                     std::function<void()> act) {
  auto guarded = [this, exchange, act = std::move(act)] {
    if (exchange->abandoned) return;
    try {
      act();
    } catch (const std::exception&) {
      exchange->respond(refuse(exchange->request, as_refusal(std::current_exception())));
    }
  };
  light ? guarded() : helpers_(std::move(guarded));
}

void FrontDesk::begin(const std::shared_ptr<Exchange>& exchange) {
  const auto visit = std::make_shared<Visit>(exchange, site_.options);
  const std::string& path = exchange->request.path;
  // LangChain's defaults fail both of these, and its ids are the harder riddle.
  if (api_of(path) == Api::openai) openai::refuse_ids(visit->body["input"]);
  if (const Field name = visit->body["model"]) site_.model.require_name(name.text());
  Call call = find(endpoints(), path)->translate({site_, visit->body, exchange->memory});
  visit->write = std::move(call.write);
  if (call.work.inputs.empty()) return conclude(*visit, {});

  count("count", call.work.inputs.size());
  service_.submit(std::move(call.work), exchange, [this, visit](Outcome outcome) {
    const bool light = bytes_in(outcome.outputs) <= kLightAnswer;
    step(visit->exchange, light,
         [this, visit, outcome = std::move(outcome)] { conclude(*visit, outcome); });
  });
}

void FrontDesk::conclude(const Visit& visit, const Outcome& outcome) {
  if (outcome.error) std::rethrow_exception(outcome.error);
  const Request& request = visit.exchange->request;
  Response response;
  response.body.reserve(4 * bytes_in(outcome.outputs));  // A float takes at most 16 characters.
  visit.write(outcome, response.body);
  if (!outcome.outputs.empty()) account(request, outcome, response);
  add_cors_headers(request, site_.options, response);
  log_.write(request.path, {{"status", response.status},
                            {"inputs", outcome.outputs.size()},
                            {"tokens", outcome.tokens},
                            {"truncated", outcome.truncated},
                            {"ms", std::round(1e4 * seconds(Clock::now() - request.start)) / 10}});
  visit.exchange->respond(std::move(response));
}

void FrontDesk::count(const char* event, std::size_t inputs) {
  site_.metrics.count(fmt::format("te_request_{}", event),
                      inputs == 1 ? R"({method="single"})" : R"({method="batch"})");
  site_.metrics.count(fmt::format("te_{}_{}", family_of(site_.model), event), "", inputs);
}

// TEI's metrics and headers, and one of ours.
void FrontDesk::account(const Request& request, const Outcome& outcome, Response& response) {
  const auto add = [&](std::string name, const auto& value) {
    response.headers.emplace_back(std::move(name), fmt::to_string(value));
  };
  const auto milliseconds = [](Clock::duration time) {
    return std::chrono::duration_cast<std::chrono::milliseconds>(time).count();
  };
  const Clock::duration total = Clock::now() - request.start;
  for (const auto& [header, metric, time] : {std::tuple{"total", "", total},
                                             {"tokenization", "tokenization_", outcome.tokenizing},
                                             {"queue", "queue_", outcome.queueing},
                                             {"inference", "inference_", outcome.computing}}) {
    add(fmt::format("x-{}-time", header), milliseconds(time));
    for (const char* family : {"request", family_of(site_.model)})
      site_.metrics.observe(fmt::format("te_{}_{}duration", family, metric), seconds(time));
  }
  add("x-compute-type", site_.model.settings().device + "+optimized");
  add("x-compute-time", milliseconds(total));
  add("x-compute-characters", outcome.characters);
  add("x-compute-tokens", outcome.tokens);
  add("x-truncated-inputs", outcome.truncated);
  count("success", outcome.outputs.size());
}

Response FrontDesk::refuse(const Request& request, const Refusal& refusal) {
  Response response = error_response(api_of(request.path), refusal);
  add_cors_headers(request, site_.options, response);
  site_.metrics.count("te_request_failure", fmt::format(R"({{err="{}"}})", name_of(refusal.fault)));
  if (refusal.fault == Fault::overloaded) {  // These come in thousands, so one a second is logged.
    if (Clock::now() < next_overload_line_.load()) return response;
    next_overload_line_ = Clock::now() + std::chrono::seconds(1);
  }
  log_.write(route_name(request), {{"status", response.status}, {"error", name_of(refusal.fault)}});
  return response;
}

void FrontDesk::note_abandoned(const Request& request) {
  site_.metrics.count("te_request_failure", R"({err="dropped"})");
  log_.write(request.path, {{"error", "dropped"}});
}

}  // namespace mpnet::server

#include "errors.h"

#include <mpnet/error.h>

#include "results/results.h"

namespace mpnet::server {
namespace {

constexpr std::size_t kLongestMessage = 1000;  // One may quote the request.

struct Wording {
  Fault fault;
  const char* name;
  unsigned tei_status;
  const char* tei_type;
  unsigned status;  // In the other two.
  const char* openai_code;
};

constexpr Wording kWordings[] = {
    {Fault::malformed, "malformed", 400, "Validation", 400, "malformed_request"},
    {Fault::invalid, "validation", 422, "Validation", 400, "invalid_value"},
    {Fault::empty, "validation", 400, "Empty", 400, "invalid_value"},
    {Fault::unauthorized, "unauthorized", 401, "Validation", 401, "invalid_api_key"},
    {Fault::unknown_route, "unknown_route", 404, "Validation", 404, "unknown_url"},
    {Fault::unknown_model, "unknown_model", 404, "Validation", 404, "model_not_found"},
    {Fault::wrong_method, "wrong_method", 405, "Validation", 405, "method_not_allowed"},
    {Fault::wrong_task, "model_type", 424, "Backend", 400, "model_not_supported"},
    {Fault::too_slow, "timeout", 408, "Validation", 408, "request_timeout"},
    {Fault::too_large, "too_large", 413, "Validation", 413, "request_too_large"},
    {Fault::header_too_large, "too_large", 431, "Validation", 431, "request_too_large"},
    {Fault::compressed, "malformed", 415, "Validation", 415, "unsupported_encoding"},
    {Fault::overloaded, "overloaded", 429, "Overloaded", 429, "rate_limit_exceeded"},
    {Fault::failed, "inference", 424, "Backend", 500, "server_error"},
};

const Wording& wording_of(Fault fault) {
  return *std::ranges::find(kWordings, fault, &Wording::fault);
}

JsonObject body_of(Api api, const Wording& wording, std::string_view message) {
  if (api == Api::tei) return {{"error", message}, {"error_type", wording.tei_type}};
  if (api == Api::ollama) return {{"error", message}};
  const char* const type = wording.status == 500   ? "server_error"
                           : wording.status == 429 ? "rate_limit_error"
                                                   : "invalid_request_error";
  return {
      {"error",
       {{"message", message}, {"type", type}, {"param", nullptr}, {"code", wording.openai_code}}}};
}

}  // namespace

Refusal as_refusal(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const InputError& error) {
    return {Fault::invalid, "{}", error.what()};
  } catch (const NumericError& error) {
    // Its message may start with a text's number in the batch, which is not that in the request.
    const std::string_view message = error.what();
    return {Fault::failed, "{}",
            message.substr(message.starts_with("text ") ? message.find(": ") + 2 : 0)};
  } catch (const std::bad_alloc&) {
    return {Fault::overloaded, "the server is out of memory"};
  } catch (const std::exception& error) {
    return {Fault::failed, "{}", error.what()};
  }
}

Api api_of(std::string_view path) {
  if (path.starts_with("/v1/") || path == "/embeddings") return Api::openai;
  return path.starts_with("/api/") ? Api::ollama : Api::tei;
}

Response error_response(Api api, const Refusal& refusal) {
  const Wording& wording = wording_of(refusal.fault);
  Response response{
      .status = api == Api::tei ? wording.tei_status : wording.status,
      .body = json_text(
          body_of(api, wording, std::string_view(refusal.what()).substr(0, kLongestMessage)))};
  if (refusal.fault == Fault::overloaded) response.headers.emplace_back("Retry-After", "1");
  if (refusal.fault == Fault::unauthorized)
    response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

const char* name_of(Fault fault) { return wording_of(fault).name; }

}  // namespace mpnet::server

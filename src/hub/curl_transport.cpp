#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <exception>

#include "base/environment.h"
#include "base/fail.h"
#include "hub/default_transport.h"
#include "mpnet/version.h"

namespace mpnet::hub {
namespace {

struct Exchange {
  CURL* handle;
  const BodySink& sink;
  Response response{};
  std::exception_ptr error{};
};

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& exchange = *static_cast<Exchange*>(context);
  long status = 0;
  curl_easy_getinfo(exchange.handle, CURLINFO_RESPONSE_CODE, &status);
  exchange.response.status = static_cast<int>(status);

  const std::string_view line(data, size);
  const std::size_t colon = line.find(':');
  const std::size_t begin = line.find_first_not_of(" \t\r\n", colon + 1);
  if (colon == std::string_view::npos || begin == std::string_view::npos) return size;
  std::string name(line.substr(0, colon));
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  exchange.response.headers[name] =
      line.substr(begin, line.find_last_not_of(" \t\r\n") + 1 - begin);
  return size;
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& exchange = *static_cast<Exchange*>(context);
  try {
    exchange.sink(exchange.response, {data, size});
    return size;
  } catch (...) {
    exchange.error = std::current_exception();
    return 0;
  }
}

class CurlTransport final : public Transport {
 public:
  Response send(const Request& request, const BodySink& sink) override {
    if (!handle_) open();
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr,
                                                                        curl_slist_free_all);
    for (const auto& [name, value] : request.headers) {
      headers.reset(
          curl_slist_append(headers.release(), fmt::format("{}: {}", name, value).c_str()));
    }
    Exchange exchange{handle_.get(), sink};
    const long seconds = std::min<long>(request.timeout.count(), kLongestTimeout);
    set(CURLOPT_URL, request.url.c_str());
    set(request.method == Request::Method::head ? CURLOPT_NOBODY : CURLOPT_HTTPGET, 1L);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_CONNECTTIMEOUT, seconds);
    set(CURLOPT_LOW_SPEED_TIME, seconds);
    set(CURLOPT_HEADERDATA, &exchange);
    set(CURLOPT_WRITEDATA, &exchange);

    const CURLcode code = curl_easy_perform(handle_.get());
    if (exchange.error) std::rethrow_exception(exchange.error);
    if (code == CURLE_OK) return std::move(exchange.response);
    curl_off_t connected = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_PRETRANSFER_TIME_T, &connected);
    const bool never_connected = connected == 0 || code == CURLE_COULDNT_CONNECT ||
                                 code == CURLE_COULDNT_RESOLVE_HOST ||
                                 code == CURLE_COULDNT_RESOLVE_PROXY;
    if (never_connected) throw Unreachable(curl_easy_strerror(code));
    throw ConnectionLost(curl_easy_strerror(code));
  }

 private:
  static constexpr long kLongestTimeout = 3600;

  // Only on the first request, since a cached model should not pay for setting up TLS.
  void open() {
    [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    handle_.reset(curl_easy_init());
    if (!handle_) fail<HubError>("libcurl failed to start");
    set(CURLOPT_USERAGENT, fmt::format("mpnet.cpp/{}", version()).c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_HEADERFUNCTION, on_header);
    set(CURLOPT_WRITEFUNCTION, on_body);
    for (const char* name : {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
      if (const auto bundle = environment_variable(name)) set(CURLOPT_CAINFO, bundle->c_str());
    }
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{nullptr, curl_easy_cleanup};
};

}  // namespace

std::unique_ptr<Transport> make_default_transport() { return std::make_unique<CurlTransport>(); }

}  // namespace mpnet::hub

#include "access.h"

#include <strings.h>

#include <algorithm>

namespace mpnet::server {
namespace {

// Its time depends on the length of the guess alone.
bool equals_secret(std::string_view guess, std::string_view secret) {
  volatile std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t i = 0; i < guess.size(); ++i)
    difference = difference | static_cast<unsigned char>(guess[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

bool origin_is_allowed(const Request& request, const Options& options) {
  return !request.origin.empty() &&
         std::ranges::any_of(options.cors_allow_origins, [&](const std::string& allowed) {
           return allowed == "*" || strcasecmp(allowed.c_str(), request.origin.c_str()) == 0;
         });
}

}  // namespace

void require_key(const Request& request, const Options& options) {
  constexpr std::string_view kScheme = "Bearer ";
  if (!options.api_key) return;
  const std::string& given = request.authorization;
  if (strncasecmp(given.c_str(), kScheme.data(), kScheme.size()) != 0)
    throw Refusal(Fault::unauthorized,
                  "this server needs its key, in the header Authorization: Bearer KEY");
  if (!equals_secret(std::string_view(given).substr(kScheme.size()), *options.api_key))
    throw Refusal(Fault::unauthorized, "the key is not this server's (--api-key)");
}

bool is_allowed_preflight(const Request& request, const Options& options) {
  return request.method == "OPTIONS" && origin_is_allowed(request, options);
}

void add_cors_headers(const Request& request, const Options& options, Response& response) {
  if (options.cors_allow_origins.empty()) return;
  auto& headers = response.headers;
  headers.emplace_back("Vary", "Origin");
  if (!origin_is_allowed(request, options)) return;
  headers.emplace_back("Access-Control-Allow-Origin", request.origin);
  headers.emplace_back("Access-Control-Expose-Headers", "*");
  if (request.method != "OPTIONS") return;
  headers.emplace_back("Access-Control-Allow-Methods", "GET, POST");
  headers.emplace_back("Access-Control-Allow-Headers", request.requested_headers);
  headers.emplace_back("Access-Control-Max-Age", "600");
}

}  // namespace mpnet::server

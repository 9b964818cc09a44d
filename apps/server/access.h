#pragma once

// Who may call: the bearer key, and which web pages.

#include "http.h"
#include "server.h"

namespace mpnet::server {

/// Throws Refusal if the server has a key and the request does not give it.
void require_key(const Request& request, const Options& options);

bool is_allowed_preflight(const Request& request, const Options& options);

/// Adds nothing unless the request comes from an allowed origin.
void add_cors_headers(const Request& request, const Options& options, Response& response);

}  // namespace mpnet::server

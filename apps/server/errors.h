#pragma once

#include "http.h"

namespace mpnet::server {

enum class Api { tei, openai, ollama };

/// By the path alone, so that even an unknown route's error has the shape that its client reads.
Api api_of(std::string_view path);

Response error_response(Api api, const Refusal& refusal);

/// For logs and metrics.
const char* name_of(Fault fault);

}  // namespace mpnet::server

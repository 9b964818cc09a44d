#pragma once

#include <mpnet/examples.h>
#include <mpnet/settings.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace mpnet::server {

/// Each field is the flag of the same name. docs/server.md says what they mean.
struct Options {
  std::optional<Task> task;
  std::vector<std::string> served_model_names;
  std::optional<std::string> prompt_name;
  bool auto_truncate = true;

  std::string host = "127.0.0.1";
  std::size_t port = 8080;
  std::optional<std::string> api_key;
  std::vector<std::string> cors_allow_origins;
  bool json_output = false;
  std::vector<std::string> ignored_flags;  ///< Those of TEI's that were given, for the log.

  std::size_t max_client_batch_size = 2048;
  std::size_t payload_limit = 64'000'000;
  std::size_t max_header_bytes = 16'384;
  std::size_t max_json_depth = 32;
  std::size_t client_timeout = 10;  ///< Seconds.

  std::size_t max_connections = 10'000;
  std::size_t max_concurrent_requests = 512;
  std::size_t max_queue_tokens = 1'000'000;
  std::size_t max_request_memory = 1'000'000'000;

  std::optional<std::size_t> max_batch_tokens;
  std::optional<std::size_t> max_batch_requests;
  std::size_t tokenization_workers = 2;
};

/// Serves the model until SIGTERM or SIGINT, and returns when the accepted requests are answered.
void serve(const std::string& model, const Settings& settings, const Options& options);

}  // namespace mpnet::server

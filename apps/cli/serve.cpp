// The serve command. Its flags and variables are those of Text Embeddings Inference where it has
// one.

#include <fmt/format.h>

#include <cstdlib>

#include "flags.h"

namespace mpnet::cli {
namespace {

void require_at_most(const char* flag, std::size_t value, std::size_t most) {
  if (value > most)
    throw UsageError(fmt::format("{} is {}, but can be at most {}", flag, value, most));
}

// An unset shell variable must not leave the server open. A secret's file often ends in a newline.
std::optional<std::string> checked_key(std::optional<std::string> key) {
  if (!key && std::getenv("API_KEY") == nullptr) return std::nullopt;
  key = CLI::detail::trim_copy(key.value_or(""));
  if (key->empty())
    throw UsageError(
        "--api-key or API_KEY is empty; give a key, or leave it out to serve without one");
  return key;
}

void add_flags_without_effect(Flags& flags, server::Options& options) {
  const auto ignore = [&options](const char* flag) { options.ignored_flags.emplace_back(flag); };
  flags.group("Accepted from TEI, with no effect").action("--disable-spans", "", [=] {
    ignore("--disable-spans");
  });
  for (const char* flag :
       {"--otlp-endpoint", "--otlp-service-name", "--prometheus-port", "--uds-path"})
    flags.parsed(flag, "", "", [=](const std::string&) { ignore(flag); });
  flags.group("").parsed("--dense-path", "", "", [](const std::string&) {
    throw InputError("it is not supported; name the Dense module in the model's modules.json");
  });
}

}  // namespace

// clang-format off
void add_serve_flags(Flags flags, Arguments& a) {
  server::Options& o = a.serving;
  Settings& settings = a.settings;
  const auto usual = [](const char* help, std::size_t value) { return fmt::format("{}; default: {}", help, value); };
  // Of two flags for one setting the later wins, so those that read a variable come first.
  flags.group("Serving")
      .text("--host,--hostname", "ADDRESS", o.host, "Default: 127.0.0.1; 0.0.0.0 opens it to the network").repeatable()
      .count("-p,--port", o.port, usual("0 takes a free one", o.port), 0)
      .text("--api-key", "KEY", o.api_key, "The bearer key that clients must send")
      .names("--cors-allow-origin", "URL[,URL]", o.cors_allow_origins, "Web pages that may read its answers, or *; default: none")
      .truth("--json-output", o.json_output, "Log in JSON")
      .model(",--model-id").model_name("id", "The same as --model")
      .text("--huggingface-hub-cache", "FOLDER", settings.cache_dir, "The same as --cache-dir")
      .text("--hf-token,--hf-api-token", "TOKEN", settings.token, "For a private model; default: HF_TOKEN")
      .names("--served-model-name", "NAME[,NAME]", o.served_model_names, "More names that requests may call it by")
      .parsed("--task", "TASK", "embed, classify, tag, answer, choose or mlm; default: by its head",
              [&](const std::string& name) { o.task = parse_task(name); })
      .group("Speed")
      .parsed("--dtype", "TYPE", "As --compute-type; on the CPU, float16 and bfloat16 mean auto",
              [&](const std::string& name) { settings.compute_type = parse_compute_type(name); })
      .speed()
      .count("--max-batch-tokens", o.max_batch_tokens, "Default, and at most: --batch-size for each thread")
      .count("--max-batch-requests", o.max_batch_requests, "The most inputs in a batch")
      .count("--tokenization-workers", o.tokenization_workers, usual("Threads for large bodies", o.tokenization_workers))
      .length().overflow("truncate (default), error, or for vectors mean").stride()
      .truth("--auto-truncate", o.auto_truncate, "Cut long inputs unless a request forbids it; default: true")
      .parsed("--pooling", "MODE", "mean, cls, max or last-token", [&](const std::string& name) {
            settings.pooling = {parse_pooling(name == "last-token" ? "lasttoken" : name)};
          })
      .text("--prompt,--default-prompt", "TEXT", settings.prompt, "Put before every text")
      .text("--prompt-name,--default-prompt-name", "NAME", o.prompt_name, "One of the model's prompts")
      .group("Limits")
      .count("--max-client-batch-size", o.max_client_batch_size, usual("Inputs in a request", o.max_client_batch_size))
      .count("--payload-limit", o.payload_limit, usual("Bytes in a body", o.payload_limit))
      .count("--max-header-bytes", o.max_header_bytes, usual("Bytes in a header", o.max_header_bytes))
      .count("--max-json-depth", o.max_json_depth, usual("Levels in a body", o.max_json_depth))
      .count("--client-timeout", o.client_timeout, usual("Seconds for a header, or 64 kB of a body", o.client_timeout))
      .count("--max-connections", o.max_connections, usual("Open ones", o.max_connections))
      .count("--max-concurrent-requests", o.max_concurrent_requests, usual("Requests in progress", o.max_concurrent_requests))
      .count("--max-queue-tokens", o.max_queue_tokens, usual("Past these, large requests get a 429", o.max_queue_tokens))
      .count("--max-request-memory", o.max_request_memory, usual("Bytes for all requests together", o.max_request_memory));
  add_flags_without_effect(flags, o);
  // Never HOSTNAME. Containers set it, and it would open a server with no key to the network.
  flags.variables({"--model-id", "--revision", "--port", "--api-key", "--cors-allow-origin", "--json-output",
                   "--hf-api-token", "--served-model-name", "--dtype", "--max-batch-tokens", "--max-batch-requests",
                   "--tokenization-workers", "--auto-truncate", "--pooling", "--default-prompt", "--default-prompt-name",
                   "--max-client-batch-size", "--payload-limit", "--max-concurrent-requests", "--dense-path"});
}
// clang-format on

void serve(const Arguments& arguments) {
  server::Options options = arguments.serving;
  Settings settings = arguments.settings;
  require_at_most("--port", options.port, 65'535);
  require_at_most("--max-header-bytes", options.max_header_bytes, 65'000);  // What Beast can store.
  require_at_most("--client-timeout", options.client_timeout, 86'400);
  require_at_most("--tokenization-workers", options.tokenization_workers, 1024);
  if (options.host.empty()) throw UsageError("--host is empty");
  if (settings.prompt && options.prompt_name)
    throw UsageError("give --prompt or --prompt-name, not both");
  options.api_key = checked_key(options.api_key);
  for (std::string& origin : options.cors_allow_origins)
    origin.erase(origin.find_last_not_of('/') + 1);
  const bool half = settings.compute_type == ComputeType::float16 ||
                    settings.compute_type == ComputeType::bfloat16;
  if (half && settings.device == "cpu") settings.compute_type = ComputeType::automatic;
  if (settings.overflow ==
      Overflow::error) {  // A request may still allow its own inputs to be cut.
    settings.overflow = Overflow::truncate;
    options.auto_truncate = false;
  }
  server::serve(arguments.model, settings, options);
}

}  // namespace mpnet::cli

#include "operations.h"
#include "results/results.h"
#include "routes.h"
#include "writing.h"

namespace mpnet::server::ollama {
namespace {

// With no text, Ollama only loads the model, and gives no vector.
Work work_on(const Asked& asked, Operation operation, const Field& texts) {
  return !texts || texts.is_empty() ? Work() : work_on_texts(asked, std::move(operation), texts);
}

}  // namespace

Call embed(const Asked& asked) {
  const auto& model = asked.model.as<TextEmbedding>();
  std::optional<std::size_t> dimensions = asked.body.option("dimensions").count(0, INT32_MAX);
  if (dimensions == 0U || dimensions >= model.dimension()) dimensions.reset();
  const EmbedOptions options{.prompt_name = asked.options.prompt_name, .normalize = true};
  return {work_on(asked, embedding(model, options, dimensions), asked.body["input"]),
          [&name = asked.model.names()[0]](const Outcome& outcome, std::string& out) {
            const std::chrono::nanoseconds time =
                outcome.tokenizing + outcome.queueing + outcome.computing;
            out += fmt::format(R"({{"model":{},"embeddings":)", json_text(name));
            append_vectors(outcome.outputs, out);
            out += fmt::format(R"(,"total_duration":{},"load_duration":0,"prompt_eval_count":{}}})",
                               time.count(), outcome.tokens);
          }};
}

Call embeddings(const Asked& asked) {
  const Field prompt = asked.body["prompt"];
  if (prompt && !prompt.is_text()) prompt.reject("a string");
  return {work_on(asked,
                  embedding(asked.model.as<TextEmbedding>(),
                            {.prompt_name = asked.options.prompt_name}),
                  prompt),
          [](const Outcome& outcome, std::string& out) {
            out += R"({"embedding":)";
            append_numbers(outcome.outputs.empty() ? std::span<const float>()
                                                   : outcome.outputs[0].values.values(),
                           out);
            out += '}';
          }};
}

std::string tags(const Site& site) {
  JsonObject list;
  for (const std::string& name : site.model.names()) {
    list["models"].push_back(
        {{"name", name}, {"model", name}, {"digest", site.model.source().revision}});
  }
  return json_text(list);
}

}  // namespace mpnet::server::ollama

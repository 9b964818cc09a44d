#include "routes.h"

#include <mpnet/version.h>

namespace mpnet::server {
namespace {

std::string nothing(const Site& /*site*/) { return ""; }
std::string own_version(const Site& /*site*/) {
  return fmt::format(R"({{"version":"{}"}})", version());
}
std::string metrics(const Site& site) { return site.metrics.text(); }

// Hugging Face's clients call this for the other heads too, and would misread their answers.
Call usual_route(const Asked& asked) {
  const Task task = asked.model.task();
  if (task == Task::embed)
    return asked.body["inputs"].is_object() ? tei::similarity(asked) : tei::embed(asked);
  if (task == Task::classify) return asked.body["query"] ? tei::rerank(asked) : tei::predict(asked);
  throw Refusal(Fault::wrong_task, "this model's route is {}", asked.model.usual_route());
}

// clang-format off
constexpr Page kPages[] = {
    {"/health", nothing, false, nullptr, "Answers once the model is loaded"},
    {"/ping", nothing, false, nullptr, "The same as /health"},
    {"/", nothing, false, nullptr, "The same as /health"},
    {"/metrics", metrics, false, nullptr, "TEI's metrics, in Prometheus' format"},
    {"/openapi.json", openapi, false, "Object", "This description"},
    {"/api-doc/openapi.json", openapi, false, "Object", "The same, where TEI has it"},
    {"/info", tei::info, true, "Info", "The model and the limits"},
    {"/v1/models", openai::models, true, "OpenAiModels", "The model's names, for OpenAI's clients"},
    {"/api/tags", ollama::tags, true, "OllamaTags", "The model's names, for Ollama's clients"},
    {"/api/version", own_version, true, "Object", "This server's version, for Ollama's clients"},
};

constexpr Endpoint kEndpoints[] = {
    {"/embed", tei::embed, "Embed", "A vector for each input"},
    {"/embed_all", tei::embed_all, "EmbedAll", "A vector for each token"},
    {"/similarity", tei::similarity, "Similarity", "The cosine of one text with each of the others"},
    {"/predict", tei::predict, "Predict", "Every label's score, the best first"},
    {"/rerank", tei::rerank, "Rerank", "Texts in order of their relevance to a query"},
    {"/tokenize", tei::tokenize, "Tokenize", "Each text's tokens, with their places in bytes"},
    {"/decode", tei::decode, "Decode", "From token ids to text"},
    {"/v1/embeddings", openai::embeddings, "OpenAi", "Vectors, for OpenAI's clients"},
    {"/embeddings", openai::embeddings, "OpenAi", "The same as /v1/embeddings"},
    {"/api/embed", ollama::embed, "Ollama", "Vectors, for Ollama's clients"},
    {"/api/embeddings", ollama::embeddings, "OllamaLegacy", "One vector, for Ollama's older clients"},
    {"/tag", heads::tag, "Tag", "The entities in texts of any length"},
    {"/answer", heads::answer, "Answer", "Answers to questions, from contexts of any length"},
    {"/choose", heads::choose, "Choose", "The choice that best follows each prompt"},
    {"/fill-mask", heads::fill_mask, "FillMask", "The likeliest tokens for each <mask>"},
    {"/", usual_route, "Usual", "/embed, /similarity, /predict or /rerank, whichever fits"},
    {"/invocations", usual_route, "Usual", "The same as /"},
};
// clang-format on

}  // namespace

std::span<const Page> pages() { return kPages; }
std::span<const Endpoint> endpoints() { return kEndpoints; }

bool may_truncate(const Asked& asked) {
  return asked.body.option("truncate").flag(asked.options.auto_truncate);
}

Work work_on_texts(const Asked& asked, Operation operation, const Field& texts) {
  Work work{.operation = std::move(operation), .truncate = may_truncate(asked)};
  for (const Field& text : asked.body.one_or_batch(texts)) work.inputs.push_back({text.text()});
  return work;
}

}  // namespace mpnet::server

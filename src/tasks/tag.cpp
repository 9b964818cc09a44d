#include "model/losses.h"
#include "tasks/chunks.h"
#include "tasks/spans.h"
#include "tasks/windows.h"

namespace mpnet {
namespace {

// A row of `logits` and a place in bytes for each word.
std::vector<Entity> entities_in(std::string_view text, std::span<const Offsets> words,
                                Matrix& logits, const MPNetConfig& config) {
  std::vector<std::string> labels(words.size());
  std::vector<float> scores(words.size());
  for (std::size_t w = 0; w < words.size(); ++w) {
    const std::size_t id = top_k(logits.row(w), 1)[0].index;
    softmax(logits.row(w));
    labels[w] = config.label(id);
    scores[w] = logits.row(w)[id];
  }

  std::vector<Entity> entities;
  std::vector<Offsets> places;
  for (const auto& [type, run] : chunks_in(labels)) {
    double total = 0;
    for (std::size_t w = run.begin; w < run.end; ++w) total += scores[w];
    entities.push_back({type, static_cast<float>(total / static_cast<double>(run.size())), {}});
    places.push_back({words[run.begin].begin, words[run.end - 1].end});
  }
  std::vector<TextSpan> spans = spans_at(text, std::move(places));
  for (std::size_t e = 0; e < entities.size(); ++e) entities[e].span = std::move(spans[e]);
  return entities;
}

Plan plan_of(const TextNetwork& model, std::string_view text, const TagOptions& options,
             std::vector<Entity>& result) {
  const Pieces pieces = model.tokenizer.split(text, OffsetUnit::bytes, true);
  const std::vector<std::size_t> starts = word_starts(text, pieces);
  Plan plan{.finish = [&model, &result, text, words = word_places(pieces, starts)](Matrix& logits) {
    result = entities_in(text, words, logits, model.network.config());
  }};
  add_sliding_windows(model.tokenizer, model.max_length, pieces, starts, options.stride, plan);
  return plan;
}

}  // namespace

Tagger::Tagger(std::string_view model, const Settings& settings)
    : TextModel(TextNetwork::load(model, settings, Head::token)) {}

std::vector<std::string> Tagger::labels() const { return network_->network.config().labels(); }

std::vector<std::vector<Entity>> Tagger::tag(const Texts& texts, const TagOptions& options) const {
  std::vector<std::vector<Entity>> results(texts.size());
  const auto plan_for = [&](std::size_t i) {
    return plan_of(*network_, texts[i], options, results[i]);
  };
  run_plans(*network_, texts.size(), "text", plan_for, options.on_progress);
  return results;
}

InputSize Tagger::measure(std::string_view text, const TagOptions& options) const {
  std::vector<Entity> unused;
  return size_of(*network_, plan_of(*network_, text, options, unused));
}

std::vector<std::vector<std::string>> Tagger::tag_words(
    const std::vector<std::vector<std::string>>& sentences, const TagOptions& options) const {
  std::vector<std::vector<std::string>> results(sentences.size());
  const auto plan_for = [&](std::size_t i) {
    const Pieces pieces = network_->tokenizer.split(Words{sentences[i]}, OffsetUnit::none, true);
    const std::vector<std::size_t> starts = first_pieces(pieces);
    results[i].assign(sentences[i].size(), "O");
    Plan plan{.take = [&, i, starts, words = pieces.words](std::size_t row,
                                                           std::span<const float> logits) {
      results[i][words[starts[row]]] = network_->network.config().label(top_k(logits, 1)[0].index);
    }};
    add_sliding_windows(network_->tokenizer, network_->max_length, pieces, starts, options.stride,
                        plan);
    return plan;
  };
  run_plans(*network_, sentences.size(), "sentence", plan_for, options.on_progress);
  return results;
}

}  // namespace mpnet

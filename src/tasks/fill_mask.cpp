#include <cmath>

#include "base/fail.h"
#include "model/losses.h"
#include "tasks/spans.h"
#include "tasks/windows.h"

namespace mpnet {
namespace {

std::vector<MaskFill::Candidate> candidates_for(const Tokenizer& tokenizer,
                                                std::span<const float> logits, std::size_t count) {
  const double total = log_sum_exp(logits);
  std::vector<MaskFill::Candidate> candidates;
  // A model's vocabulary may be padded beyond its tokenizer's.
  for (const auto [index, logit] : top_k(logits.first(tokenizer.id_count()), count)) {
    const auto id = static_cast<std::int32_t>(index);
    candidates.push_back({id, std::string(tokenizer.token(id)), tokenizer.decode({&id, 1}, false),
                          static_cast<float>(std::exp(logit - total))});
  }
  return candidates;
}

Plan plan_of(const TextNetwork& model, std::string_view text, std::size_t count,
             std::vector<MaskFill>& result) {
  const Tokenizer& tokenizer = model.tokenizer;
  const std::int32_t mask = tokenizer.mask_id();
  const Pieces pieces = tokenizer.split(text, OffsetUnit::bytes, false);
  std::vector<std::size_t> masks;
  std::vector<Offsets> places;
  for (std::size_t p = 0; p < pieces.size(); ++p) {
    if (pieces.ids[p] != mask) continue;
    masks.push_back(p);
    places.push_back(pieces.offsets[p]);
  }
  if (masks.empty()) fail<InputError>("it has no {} to fill", tokenizer.token(mask));
  for (TextSpan& span : spans_at(text, places)) result.push_back({std::move(span), {}});

  Plan plan{.take = [&tokenizer, &result, count](std::size_t row, std::span<const float> logits) {
    result[row].candidates = candidates_for(tokenizer, logits, count);
  }};
  add_sliding_windows(tokenizer, model.max_length, pieces, masks, std::nullopt, plan);
  return plan;
}

}  // namespace

MaskFiller::MaskFiller(std::string_view model, const Settings& settings)
    : TextModel(TextNetwork::load(model, settings, Head::masked_lm)) {}

std::vector<std::vector<MaskFill>> MaskFiller::fill_mask(const Texts& texts,
                                                         const FillOptions& options) const {
  std::vector<std::vector<MaskFill>> results(texts.size());
  const auto plan_for = [&](std::size_t i) {
    return plan_of(*network_, texts[i], options.top_k, results[i]);
  };
  run_plans(*network_, texts.size(), "text", plan_for, options.on_progress);
  return results;
}

InputSize MaskFiller::measure(std::string_view text) const {
  std::vector<MaskFill> unused;
  return size_of(*network_, plan_of(*network_, text, 0, unused));
}

}  // namespace mpnet

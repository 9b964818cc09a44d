#include <cmath>

#include "base/fail.h"
#include "model/losses.h"
#include "tasks/plan.h"
#include "tasks/spans.h"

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

}  // namespace

MaskFiller::MaskFiller(std::string_view model, const Settings& settings)
    : model_(TextNetwork::load(model, settings, Head::masked_lm)) {
  source_ = model_->source;
}

std::vector<std::vector<MaskFill>> MaskFiller::fill_mask(const Texts& texts,
                                                         const FillOptions& options) const {
  const Tokenizer& tokenizer = model_->tokenizer;
  const std::int32_t mask = tokenizer.mask_id();
  std::vector<std::vector<MaskFill>> results(texts.size());
  const auto plan_for = [&](std::size_t i) {
    const Pieces pieces = tokenizer.split(texts[i], OffsetUnit::bytes, false);
    std::vector<std::size_t> masks;
    std::vector<Offsets> places;
    for (std::size_t p = 0; p < pieces.size(); ++p) {
      if (pieces.ids[p] != mask) continue;
      masks.push_back(p);
      places.push_back(pieces.offsets[p]);
    }
    if (masks.empty()) fail<InputError>("it has no {} to fill", tokenizer.token(mask));
    for (TextSpan& span : spans_at(texts[i], places)) results[i].push_back({std::move(span), {}});

    Plan plan{.take = [&, i](std::size_t row, std::span<const float> logits) {
      results[i][row].candidates = candidates_for(tokenizer, logits, options.top_k);
    }};
    add_sliding_windows(model_->tokenizer, model_->max_length, pieces, masks, std::nullopt, plan);
    return plan;
  };
  run_plans(*model_, texts.size(), "text", plan_for, options.on_progress);
  return results;
}

}  // namespace mpnet

#include "base/fail.h"
#include "model/losses.h"
#include "mpnet/tasks.h"
#include "tasks/plan.h"
#include "text/encoding.h"

namespace mpnet {

MultipleChooser::MultipleChooser(std::string_view model, const Settings& settings)
    : model_(TextNetwork::load(model, settings, Head::choice)) {
  source_ = model_->source;
}

std::vector<std::vector<float>> MultipleChooser::choose(
    const std::vector<ChoiceQuestion>& questions, const ProgressCallback& on_progress) const {
  std::vector<std::vector<float>> probabilities(questions.size());
  const auto plan_for = [&](std::size_t i) {
    const auto& [prompt, choices] = questions[i];
    if (choices.empty()) fail<InputError>("it has no choices");
    Plan plan{.finish = [&result = probabilities[i]](Matrix& logits) {
      softmax(logits.values());
      result.assign(logits.values().begin(), logits.values().end());
    }};
    for (const std::string& choice : choices) {
      plan.add_whole(encode(model_->tokenizer, {prompt, choice},
                            {.max_length = model_->max_length, .offsets = OffsetUnit::none}));
    }
    return plan;
  };
  run_plans(*model_, questions.size(), "question", plan_for, on_progress);
  return probabilities;
}

}  // namespace mpnet

#include "base/fail.h"
#include "model/losses.h"
#include "mpnet/tasks.h"
#include "tasks/plan.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

Plan plan_of(const TextNetwork& model, const ChoiceQuestion& question) {
  if (question.choices.empty()) fail<InputError>("it has no choices");
  Plan plan;
  for (const std::string& choice : question.choices) {
    plan.add_whole(encode(model.tokenizer, {question.prompt, choice},
                          {.max_length = model.max_length, .offsets = OffsetUnit::none}));
  }
  return plan;
}

}  // namespace

MultipleChooser::MultipleChooser(std::string_view model, const Settings& settings)
    : TextModel(TextNetwork::load(model, settings, Head::choice)) {}

std::vector<std::vector<float>> MultipleChooser::choose(
    const std::vector<ChoiceQuestion>& questions, const ProgressCallback& on_progress) const {
  std::vector<std::vector<float>> probabilities(questions.size());
  const auto plan_for = [&](std::size_t i) {
    Plan plan = plan_of(*network_, questions[i]);
    plan.finish = [&result = probabilities[i]](Matrix& logits) {
      softmax(logits.values());
      result.assign(logits.values().begin(), logits.values().end());
    };
    return plan;
  };
  run_plans(*network_, questions.size(), "question", plan_for, on_progress);
  return probabilities;
}

InputSize MultipleChooser::measure(const ChoiceQuestion& question) const {
  return size_of(*network_, plan_of(*network_, question));
}

}  // namespace mpnet

#include <algorithm>
#include <cmath>

#include "mpnet/tasks.h"
#include "tasks/evaluation.h"
#include "tasks/labels.h"
#include "tasks/metrics.h"

namespace mpnet {

Matrix classify_examples(const TextClassifier& model, const Examples& examples,
                         const ClassifyOptions& options) {
  const Texts first = texts_at(examples, 0);
  if (examples[0].texts.size() == 1) return model.classify(first, options);
  return model.classify_pairs(first, texts_at(examples, 1), options);
}

Evaluation evaluate_classify(const EvaluationCall& call) {
  const TextClassifier model(call.model, call.settings);
  const std::vector<std::string>& names = model.labels();
  if (model.problem_type() == ProblemType::regression)
    fail<InputError>("this model gives numbers rather than classes; evaluate it with regress");
  const bool several = model.problem_type() == ProblemType::multi_label_classification;
  const LabelIds actual = class_ids(call.examples, names, several);

  const Matrix scores = classify_examples(model, call.examples, {.on_progress = call.on_progress});
  std::vector<Overlap> by_label(names.size());
  Overlap all;
  double correct = 0;
  for (std::size_t r = 0; r < actual.size(); ++r) {
    const std::size_t best = top_k(scores.row(r), 1)[0].index;
    bool agree = true;
    for (std::size_t id = 0; id < names.size(); ++id) {
      const bool predicted = several ? scores.row(r)[id] > 0.5F : id == best;
      const bool is_actual = std::ranges::contains(actual[r], id);
      by_label[id].add(predicted, is_actual);
      all.add(predicted, is_actual);
      agree = agree && predicted == is_actual;
    }
    correct += agree ? 1 : 0;
  }
  // Like scikit-learn, this leaves out a class that occurs on neither side.
  if (!several)
    std::erase_if(by_label,
                  [](const Overlap& label) { return label.predicted + label.actual == 0; });
  double macro = 0;
  for (const Overlap& label : by_label) macro += label.f1() / static_cast<double>(by_label.size());
  const double accuracy = correct / static_cast<double>(actual.size());
  if (several)
    return {actual.size(), {{"micro_f1", all.f1()}, {"macro_f1", macro}, {"accuracy", accuracy}}};
  return {actual.size(), {{"accuracy", accuracy}, {"macro_f1", macro}}};
}

Evaluation evaluate_regress(const EvaluationCall& call) {
  const std::vector<double> actual = scores_in(call.examples);
  const TextClassifier model(call.model, call.settings);
  if (model.labels().size() != 1)
    fail<InputError>("regress needs a model with one output, but this has {}",
                     model.labels().size());
  const Matrix scores = classify_examples(model, call.examples, {.on_progress = call.on_progress});
  const std::vector<double> predicted(scores.values().begin(), scores.values().end());
  double squares = 0;
  for (std::size_t r = 0; r < actual.size(); ++r)
    squares += (predicted[r] - actual[r]) * (predicted[r] - actual[r]);
  return {actual.size(),
          {{"spearman", spearman(predicted, actual)},
           {"pearson", pearson(predicted, actual)},
           {"mse", squares / static_cast<double>(actual.size())}}};
}

Evaluation evaluate_choose(const EvaluationCall& call) {
  std::vector<ChoiceQuestion> questions;
  for (const Example& example : call.examples)
    questions.push_back({example.texts[0], {example.texts.begin() + 1, example.texts.end()}});
  const auto probabilities =
      MultipleChooser(call.model, call.settings).choose(questions, call.on_progress);
  double correct = 0;
  for (std::size_t r = 0; r < questions.size(); ++r)
    correct += top_k(probabilities[r], 1)[0].index == call.examples[r].choice ? 1 : 0;
  return {questions.size(), {{"accuracy", correct / static_cast<double>(questions.size())}}};
}

}  // namespace mpnet

#pragma once

#include "mpnet/evaluate.h"
#include "mpnet/tasks.h"
#include "tasks/examples.h"

namespace mpnet {

/// One call of `evaluate`, whose examples have been checked.
struct EvaluationCall {
  std::string_view model;
  const Settings& settings;
  const Examples& examples;
  const ProgressCallback& on_progress;
};

Evaluation evaluate(Task task, const EvaluationCall& call);

Evaluation evaluate_classify(const EvaluationCall& call);
Evaluation evaluate_regress(const EvaluationCall& call);
Evaluation evaluate_tag(const EvaluationCall& call);
Evaluation evaluate_answer(const EvaluationCall& call);
Evaluation evaluate_choose(const EvaluationCall& call);
Evaluation evaluate_mlm(const EvaluationCall& call);
Evaluation evaluate_embed(const EvaluationCall& call);
Evaluation evaluate_search(std::string_view model, const Settings& settings,
                           const EvaluationData& data, const ProgressCallback& on_progress);

/// The examples are all single texts or all pairs.
Matrix classify_examples(const TextClassifier& model, const Examples& examples,
                         const ClassifyOptions& options);

}  // namespace mpnet

#pragma once

#include "base/fail.h"
#include "mpnet/evaluate.h"

namespace mpnet {

/// One call of `evaluate`.
struct EvaluationCall {
  /// Visits the data's records, of which there must be some.
  void read(const std::function<void(const Record&)>& visit) const {
    bool any = false;
    const std::vector<std::string> usual{"text", "sentence1", "question", "prompt", "tokens"};
    const auto& column = data.reading.column;
    for_each_record(data.path, data.reading, column ? std::vector{*column} : usual,
                    [&](const Record& record) {
                      visit(record);
                      any = true;
                    });
    if (!any) fail<InputError>("{} has no records", data.path.string());
  }

  // The names of the fields, given the task's usual ones.
  std::string first(const char* usual) const { return data.reading.column.value_or(usual); }
  std::string second(const char* usual) const { return data.second_column.value_or(usual); }
  std::string label(const char* usual) const { return data.label_column.value_or(usual); }

  std::string_view model;
  const Settings& settings;
  const EvaluationData& data;
  const ProgressCallback& on_progress;
};

Evaluation evaluate_classify(const EvaluationCall& call);
Evaluation evaluate_regress(const EvaluationCall& call);
Evaluation evaluate_tag(const EvaluationCall& call);
Evaluation evaluate_answer(const EvaluationCall& call);
Evaluation evaluate_choose(const EvaluationCall& call);
Evaluation evaluate_mlm(const EvaluationCall& call);
Evaluation evaluate_embed(const EvaluationCall& call);
Evaluation evaluate_search(const EvaluationCall& call);

}  // namespace mpnet

#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mpnet/progress.h"
#include "mpnet/settings.h"
#include "mpnet/tables.h"

namespace mpnet {

enum class Task { classify, regress, tag, answer, choose, mlm, embed, search };

/// Throws InputError for any other name. "sts" means `embed`, and "retrieval" `search`.
Task parse_task(std::string_view name);

/// The labelled data. A field that is left unset has the task's usual name.
struct EvaluationData {
  std::filesystem::path path{};  ///< For `search`, the queries.
  ReadOptions reading{};         ///< Its column is the text, question, prompt or words.
  std::optional<std::string> second_column{};  ///< The second text, context or choices.
  std::optional<std::string> label_column{};   ///< The label, score, tags or answers.

  std::filesystem::path corpus{};      ///< For `search`: `id`, `text` and maybe `title`,
  std::filesystem::path judgements{};  ///< and `query_id`, `doc_id` and `score`.
};

struct Evaluation {
  std::size_t examples = 0;
  /// The task's usual metric comes first. Shares are from 0 to 1, and one that is undefined is NaN.
  std::vector<std::pair<std::string, double>> metrics{};
};

/// The data is read and checked before the model runs.
Evaluation evaluate(Task task, std::string_view model, const Settings& settings,
                    const EvaluationData& data, const ProgressCallback& on_progress = {});

}  // namespace mpnet

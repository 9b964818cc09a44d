#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mpnet/examples.h"
#include "mpnet/progress.h"
#include "mpnet/settings.h"

namespace mpnet {

struct EvaluationData {
  std::filesystem::path path{};  ///< For `search`, the queries.
  ExampleOptions options{};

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

/// For every task but `search`.
Evaluation evaluate(Task task, std::string_view model, const Settings& settings,
                    const Examples& examples, const ProgressCallback& on_progress = {});

}  // namespace mpnet

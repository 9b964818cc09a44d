#pragma once

#include "mpnet/trainer.h"

namespace mpnet {

/// The classes or tags that a run's examples have.
struct LabelNames {
  /// Rewrites the labels of both sets as names, whether they were numbers, indicators or
  /// `label_text`, so that nothing later has to guess. Throws InputError for labels or scores that
  /// would teach something else than was meant.
  static LabelNames settle(Task task, TrainingData& data, const std::vector<std::string>& given);

  std::vector<std::string> names{};
  bool several = false;  ///< An example may have any number of them.
};

}  // namespace mpnet

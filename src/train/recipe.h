#pragma once

#include "train/optimizer.h"
#include "train/samples.h"

namespace mpnet {

std::size_t choose_batch_size(const TrainingSet& set, const TrainOptions& options);

/// How long and how fast to train: the user's values, and our own for the rest.
struct Recipe {
  static Recipe choose(Task task, const StartingPoint& start, const TrainingSet& set,
                       std::size_t steps_an_epoch, const TrainOptions& options);

  /// For a step, counted from 0, by transformers' linear schedule and PyTorch's clipping.
  Update update_at(std::size_t step, double gradient_norm, const TrainOptions& options) const;

  std::size_t steps = 0;
  double encoder_rate = 0;
  double head_rate = 0;
  bool head_first = false;  ///< Whether to `fit_head_first`.
};

}  // namespace mpnet

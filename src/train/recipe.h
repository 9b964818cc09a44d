#pragma once

#include "train/samples.h"

namespace mpnet {

/// Throws InputError for options that no run could follow.
void check_options(Task task, const TrainOptions& options);

std::size_t choose_batch_size(const TrainingSet& set, const TrainOptions& options);

/// How long and how fast to train: the user's values, and our own for the rest.
struct Recipe {
  static Recipe choose(Task task, const StartingPoint& start, std::size_t steps_an_epoch,
                       const TrainOptions& options);

  std::size_t steps = 0;
  double encoder_rate = 0;
  double head_rate = 0;
};

}  // namespace mpnet

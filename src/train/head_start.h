#pragma once

#include "train/learner.h"

namespace mpnet {

/// Gives a new head better first values than random ones.
void initialize_head(Learner& learner, const StartingPoint& start, const TrainingSet& set);

/// Has a student's new last layer start from the mean of its teacher's outputs.
void start_at_teachers_mean(ParameterStore& store, const StartingPoint& start,
                            const TrainingSet& set);

/// Has half of a new encoder's heads start by looking at the tokens near by, to the left and to the
/// right in turn. From a flat bias, pre-training takes thousands of steps to find that these
/// matter. The other half stay free to read the whole text, as a classifier needs.
void favour_neighbours(ParameterStore& store);

/// Trains the store's head on the frozen encoder's vectors for up to `most` of the samples. The
/// encoder then has gradients that mean something from its first step, and loses less of what it
/// knew.
void fit_head_first(ParameterStore& store, const StartingPoint& start, const TrainingSet& set,
                    std::size_t most, const TrainOptions& options, const Engine& engine,
                    const ProgressCallback& on_progress);

}  // namespace mpnet

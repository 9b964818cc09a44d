#pragma once

#include "train/batches.h"
#include "train/recipe.h"

namespace mpnet {

/// What a run makes of its examples, in sentences, so that its user can see a misreading at once.
std::vector<std::string> remarks_on(Task task, const Examples& examples, const StartingPoint& start,
                                    const TrainingSet& set, const Batches& batches,
                                    const Recipe& recipe, const TrainOptions& options);

}  // namespace mpnet

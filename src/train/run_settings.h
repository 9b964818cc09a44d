#pragma once

#include "train/recipe.h"
#include "train/syllabus.h"

namespace mpnet {

using RunSettings = std::map<std::string, std::string>;

/// All that a run's result depends on. How it is written is part of the stored format.
RunSettings describe_run(const Syllabus& syllabus, const Recipe& recipe, std::size_t batch_size,
                         const TrainOptions& options);

/// Throws InputError, naming the difference, unless a run with these settings can carry on from
/// the state that is saved in `folder`.
void require_same_run(const RunState& saved, const RunSettings& settings,
                      const std::filesystem::path& folder);

}  // namespace mpnet

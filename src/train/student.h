#pragma once

#include "train/starting_point.h"
#include "train/teacher.h"

namespace mpnet {

/// The student that the options ask for, with the outputs, the prompts and the length of its
/// teacher. Throws InputError if the two cannot be paired.
StartingPoint student_of(const Teacher& teacher, const TrainOptions& options);

}  // namespace mpnet

#pragma once

#include "mpnet/trainer.h"

namespace mpnet {

/// Whether the task learns from unlabelled texts, which need not fit in memory.
inline bool takes_corpus(Task task) { return task == Task::pretrain || task == Task::distill; }

/// Throws InputError for options that no run could follow, or that the task would ignore.
void check_options(Task task, const TrainOptions& options);

}  // namespace mpnet

#pragma once

#include <memory>

#include "backends/cpu/kernels/kernel_set.h"
#include "base/thread_pool.h"
#include "ops/training_ops.h"

namespace mpnet {

/// The threaded, vectorised back end. The pool must outlive it.
std::unique_ptr<Ops> make_cpu_ops(const cpu::KernelSet& kernels, ThreadPool& pool);
std::unique_ptr<TrainingOps> make_cpu_training_ops(const cpu::KernelSet& kernels, ThreadPool& pool);

}  // namespace mpnet

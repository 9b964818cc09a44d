#pragma once

#include "backends/cpu/kernels/kernel_set.h"
#include "base/thread_pool.h"
#include "ops/ops.h"

namespace mpnet::cpu {

/// Ops::attention. Unless asked for the probabilities, it holds the scores of a few queries at a
/// time, never a length × length matrix.
Tensor attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                 const AttentionOptions& options, const KernelSet& kernels, ThreadPool& pool);

}  // namespace mpnet::cpu

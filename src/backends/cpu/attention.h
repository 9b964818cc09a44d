#pragma once

#include "backends/cpu/kernels/kernel_set.h"
#include "base/thread_pool.h"
#include "ops/ops.h"

namespace mpnet::cpu {

struct AttentionInputs {
  const Tensor& qkv;
  const Sequences& sequences;
  const SelfAttention& layer;
  const AttentionOptions& options;
};

/// Ops::attention. Unless asked for the probabilities, it holds the scores of a few queries at a
/// time, never a length × length matrix.
Tensor attention(const AttentionInputs& inputs, const KernelSet& kernels, ThreadPool& pool);

/// TrainingOps::attention_backward, which does likewise, in float32.
Tensor attention_backward(const AttentionInputs& inputs, const Tensor& gradient,
                          const Tensor& of_bias, const KernelSet& kernels, ThreadPool& pool);

}  // namespace mpnet::cpu

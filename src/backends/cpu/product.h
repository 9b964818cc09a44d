#pragma once

#include "backends/cpu/operands.h"
#include "base/thread_pool.h"

namespace mpnet::cpu {

/// output = activation(left × right + bias), by whichever method and division of work suits the
/// shape and the free threads. The bits depend on neither.
void multiply(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
              const Output& output, ThreadPool& pool);

/// TrainingOps::multiply.
void multiply(const Product& product, const KernelSet& kernels, ThreadPool& pool);

}  // namespace mpnet::cpu

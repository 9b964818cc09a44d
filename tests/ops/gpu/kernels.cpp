// The module's kernels, compiled for the host. Blocks run one at a time, so shared memory is
// static.

#include "stand_in.h"

#undef __shared__
#define __shared__ static

#include "backends/cuda/module/attention.cu"  // NOLINT(bugprone-suspicious-include)
#include "backends/cuda/module/rows.cu"       // NOLINT(bugprone-suspicious-include)

float mpnet::stand_in::widen(std::uint16_t bits, DType type) { return cuda::widened(bits, type); }

// The module's kernels, compiled for the host. Blocks run one at a time, so shared memory is
// static.

#include "stand_in.h"

#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(...)

// NOLINTBEGIN(bugprone-suspicious-include)
#include "backends/cuda/module/general_attention.cu"
#include "backends/cuda/module/rows.cu"
#include "backends/cuda/module/tensor_core_attention.cu"
// NOLINTEND(bugprone-suspicious-include)

float mpnet::stand_in::widen(std::uint16_t bits, DType type) { return cuda::widened(bits, type); }

std::uint16_t mpnet::stand_in::narrow(float value, DType type) {
  return type == DType::f16 ? cuda::paired<DType::f16>(value, 0)
                            : cuda::paired<DType::bf16>(value, 0);
}

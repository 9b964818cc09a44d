#pragma once

// Rounding, and sums over a warp.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

#include "backends/cuda/module/hardware.cuh"
#include "backends/cuda/module/kernels.h"

namespace mpnet::cuda {

inline constexpr int kWarp = 32;

__device__ inline std::uint16_t narrowed(float value, DType type) {
  constexpr float kLargestHalf = 65504;
  if (type == DType::bf16) return __nv_bfloat16_raw(__float2bfloat16_rn(value)).x;
  return __half_raw(__float2half_rn(fabsf(value) <= kLargestHalf ? value : NAN)).x;
}

__device__ inline float widened(std::uint16_t bits, DType type) {
  return type == DType::bf16 ? __bfloat162float(__nv_bfloat16_raw{bits})
                             : __half2float(__half_raw{bits});
}

__device__ inline float load(Values values, std::size_t i) {
  if (values.type == DType::f32) return static_cast<const float*>(values.data)[i];
  return widened(static_cast<const std::uint16_t*>(values.data)[i], values.type);
}

__device__ inline void store(Values values, std::size_t i, float value) {
  if (values.type == DType::f32) {
    static_cast<float*>(values.data)[i] = value;
  } else {
    static_cast<std::uint16_t*>(values.data)[i] = narrowed(value, values.type);
  }
}

// Over each group of `lanes` neighbours, all of which get the same bits.
__device__ inline float sum_over(int lanes, float value) {
  for (int bits = lanes / 2; bits > 0; bits /= 2) value += exchange(value, bits);
  return value;
}

__device__ inline float max_over(int lanes, float value) {
  for (int bits = lanes / 2; bits > 0; bits /= 2) value = fmaxf(value, exchange(value, bits));
  return value;
}

}  // namespace mpnet::cuda

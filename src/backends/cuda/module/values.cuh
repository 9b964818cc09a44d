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

/// For two values that cannot have overflowed.
template <DType kType>
__device__ std::uint32_t paired(float low, float high) {
  const auto joined = [](auto pair) { return pair.x | std::uint32_t{pair.y} << 16; };
  if constexpr (kType == DType::f16) {
    return joined(__half2_raw(__floats2half2_rn(low, high)));
  } else {
    return joined(__nv_bfloat162_raw(__floats2bfloat162_rn(low, high)));
  }
}

/// Neighbours that one instruction loads or stores. The first one's index is a multiple of kCount.
template <int kCount, class T = float>
struct alignas(kCount * sizeof(T) < 16 ? kCount * sizeof(T) : 16) Pack {
  __device__ T& operator[](int i) { return values[i]; }
  __device__ const T& operator[](int i) const { return values[i]; }

  T values[kCount];
};

template <int kCount, class T>
__device__ Pack<kCount, T> load(const T* values, std::size_t first) {
  return *reinterpret_cast<const Pack<kCount, T>*>(values + first);
}

template <int kCount, class T>
__device__ void store(T* values, std::size_t first, const Pack<kCount, T>& pack) {
  *reinterpret_cast<Pack<kCount, T>*>(values + first) = pack;
}

template <int kCount>
__device__ Pack<kCount> load(Values values, std::size_t first) {
  if (values.type == DType::f32) return load<kCount>(static_cast<const float*>(values.data), first);
  const auto bits = load<kCount>(static_cast<const std::uint16_t*>(values.data), first);
  Pack<kCount> pack;
#pragma unroll
  for (int i = 0; i < kCount; ++i) pack[i] = widened(bits[i], values.type);
  return pack;
}

template <int kCount>
__device__ void store(Values values, std::size_t first, const Pack<kCount>& pack) {
  if (values.type == DType::f32) return store(static_cast<float*>(values.data), first, pack);
  Pack<kCount, std::uint16_t> bits;
#pragma unroll
  for (int i = 0; i < kCount; ++i) bits[i] = narrowed(pack[i], values.type);
  store(static_cast<std::uint16_t*>(values.data), first, bits);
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

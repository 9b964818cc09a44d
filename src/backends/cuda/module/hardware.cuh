#pragma once

// All that the kernels ask of a GPU beyond C++. The tests have a stand-in for the host.

#include <cstdint>

#include "base/tensor.h"

#ifdef __CUDACC__
namespace mpnet::cuda {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream,
            Arguments... arguments) {
  kernel<<<blocks, threads, 0, stream>>>(arguments...);
}

__device__ inline void sync_block() { __syncthreads(); }
__device__ inline void sync_warp() { __syncwarp(); }

/// The value of the lane whose number differs from ours by `bits`. The whole warp must call it.
__device__ inline float exchange(float value, int bits) {
  return __shfl_xor_sync(0xffffffff, value, bits);
}

/// Within two units in the last place.
__device__ inline float power_of_two(float exponent) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

__device__ inline auto shared_address(const void* place) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(place));
}

/// 16 aligned bytes into shared memory, or zeros unless `real`. They arrive by `finish_copies`.
__device__ inline void start_copy(const void* from, void* to, bool real) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(shared_address(to)), "l"(from), "r"(real ? 16 : 0)
               : "memory");
}
__device__ inline void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// Four 8 × 8 matrices from shared memory. Lane 8m + r names row r of matrix m, and lane 4g + t
/// gets the pair at row g and column 2t of each, or of its transpose.
template <bool kTransposed>
__device__ inline void load_matrices(const std::uint16_t* row, std::uint32_t (&pairs)[4]) {
#define MPNET_LOAD(how)                                                               \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])       \
               : "r"(shared_address(row))                                             \
               : "memory")
  if constexpr (kTransposed) {
    MPNET_LOAD(".trans");
  } else {
    MPNET_LOAD("");
  }
#undef MPNET_LOAD
}

/// c (16 × 8) += a (16 × 16) b (16 × 8), over a whole warp. Lane 4g + t holds these pairs:
///   a: row g, and then row g + 8, at column 2t; then the same two rows at column 2t + 8
///   b: column g at row 2t, and then at row 2t + 8
///   c: row g, and then row g + 8, at column 2t
template <DType kType>
__device__ inline void multiply_add(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2],
                                    float (&c)[4]) {
#define MPNET_MMA(types)                                                    \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." types               \
               ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])             \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (kType == DType::f16) {
    MPNET_MMA("f16.f16");
  } else {
    MPNET_MMA("bf16.bf16");
  }
#undef MPNET_MMA
}

}  // namespace mpnet::cuda
#endif

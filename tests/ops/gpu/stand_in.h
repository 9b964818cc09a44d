#pragma once

// A GPU made of the host, so that the CUDA module's own sources run where there is none. It keeps
// the rules whose breach a real one would punish: work runs only when its stream is waited for,
// the host cannot touch device memory, new memory holds NaNs, and a barrier that some threads miss
// is fatal. STAND_IN_GPU makes it `absent`, `old`, `small` or `faulty`.

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/tensor.h"

namespace mpnet::stand_in {

bool is(std::string_view kind);
[[noreturn]] void die(const char* cause);

void enqueue(cudaStream_t stream, std::function<void()> work);
void require_device_memory(const void* start, std::size_t bytes);

/// Runs `thread` for each thread of each block.
void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& thread);

float widen(std::uint16_t bits, DType type);
std::uint16_t narrow(float value, DType type);
void load_matrices(bool transposed, const std::uint16_t* row, std::uint32_t (&pairs)[4]);
void multiply_add(DType type, const std::uint32_t (&a)[4], const std::uint32_t (&b)[2],
                  float (&c)[4]);

}  // namespace mpnet::stand_in

// What src/backends/cuda/module/hardware.cuh gives the kernels on a GPU.
namespace mpnet::cuda {

inline uint3 blockIdx;
inline uint3 threadIdx;

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream,
            Arguments... arguments) {
  stand_in::enqueue(stream,
                    [=] { stand_in::run_grid(blocks, threads, [=] { kernel(arguments...); }); });
}

void sync_block();
void sync_warp();
float exchange(float value, int bits);
inline float power_of_two(float exponent) { return std::exp2(exponent); }
void start_copy(const void* from, void* to, bool real);
void finish_copies();

template <bool kTransposed>
void load_matrices(const std::uint16_t* row, std::uint32_t (&pairs)[4]) {
  stand_in::load_matrices(kTransposed, row, pairs);
}

template <DType kType>
void multiply_add(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2], float (&c)[4]) {
  stand_in::multiply_add(kType, a, b, c);
}

}  // namespace mpnet::cuda

#pragma once

// What the two attention kernels share. A block takes one head of one tile of queries and passes
// over the keys once, with an online softmax, so neither the scores nor their bias ever lie in
// memory.

#include <cfloat>

#include "backends/cuda/module/values.cuh"

namespace mpnet::cuda {

inline constexpr int kWarps = 4;
inline constexpr int kWarpQueries = kTileQueries / kWarps;

/// Scores are multiplied by it, since the hardware raises 2 to a power.
inline constexpr float kLog2E = 1.44269504F;

enum Third { kQueries, kKeys, kValues };

/// This block's head and sequence, in values of type T.
template <class T>
struct Head {
  __device__ explicit Head(const Attention& a)
      : tile(a.tiles != nullptr
                 ? a.tiles[blockIdx.x]
                 : Tile{0, 0, a.length, static_cast<int>(blockIdx.x) * kTileQueries}),
        depth(a.depth),
        reach(a.reach),
        width(static_cast<std::size_t>(a.heads) * depth),
        scale(kLog2E / sqrtf(static_cast<float>(depth))),
        qkv(static_cast<const T*>(a.qkv.data) + tile.first_row * 3 * width +
            std::size_t{blockIdx.y} * depth),
        out(static_cast<T*>(a.out) + tile.first_row * width + std::size_t{blockIdx.y} * depth),
        bias(a.bias + std::size_t{blockIdx.y} * (2 * reach + 1) + reach) {}

  __device__ bool has(int token, int d) const { return token < tile.length && d < depth; }
  __device__ const T* in(Third third, int token, int d) const {
    return qkv + (std::size_t{3} * token + third) * width + d;
  }
  __device__ T* result(int query, int d) const { return out + query * width + d; }
  __device__ float bias_at(int offset) const {
    return kLog2E * bias[offset < -reach ? -reach : offset > reach ? reach : offset];
  }
  __device__ int first_query_of_warp() const {
    return tile.first_query + static_cast<int>(threadIdx.x) / kWarp * kWarpQueries;
  }

  Tile tile;
  int depth;
  int reach;
  std::size_t width;
  float scale;
  const T* qkv;
  T* out;
  const float* bias;  // At distance 0.
};

/// One query's softmax so far. A NaN passes by the maximum, but reaches the total.
struct Softmax {
  /// Gives the factor for all that was summed before.
  __device__ float raise_to(float greatest) {
    const float before = peak;
    peak = fmaxf(peak, greatest);
    const float factor = power_of_two(before - peak);
    total *= factor;
    return factor;
  }

  __device__ float weigh(float score) {
    const float weight = power_of_two(score - peak);
    total += weight;
    return weight;
  }

  float peak = -FLT_MAX;  // Finite, so that a hidden key's -∞ always weighs 0.
  float total = 0;        // This lane's part.
};

inline void launch_over_tiles(void (*kernel)(Attention), const Attention& attention,
                              cudaStream_t stream) {
  if (attention.tile_count > 0)
    launch(kernel, dim3(attention.tile_count, attention.heads), kWarps * kWarp, stream, attention);
}

}  // namespace mpnet::cuda

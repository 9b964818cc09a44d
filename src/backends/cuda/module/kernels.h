#pragma once

// The kernels, each queued on a stream. Every pointer is to the device's memory, and matrices are
// dense and row-major. A value that is too large for float16 becomes a NaN, so that no later step
// can turn it back into a number.

#include <cuda_runtime_api.h>

#include "ops/ops.h"
#include "ops/pooled.h"

namespace mpnet::cuda {

/// Values of any of the three types.
struct Values {
  void* data = nullptr;
  DType type = DType::f32;
};

struct Shape {
  std::size_t rows;
  std::size_t columns;
};

/// LayerNorm, into `out` and, unless that is null, into a copy of a narrower type.
struct Norm {
  Shape shape;
  const float* gain;
  const float* bias;
  float epsilon;
  float* out;
  Values copy;
};

/// x + bias + residual. The last two may be null.
struct Sum {
  Values x;
  const float* bias;
  const float* residual;
};

/// As in EmbeddingTables. `types` may be null.
struct Lookup {
  const std::int32_t* ids;
  const std::int32_t* position_ids;
  const float* words;
  const float* positions;
  const float* types;
  std::int32_t zero_row;
};

void add_norm(const Sum& sum, const Norm& norm, cudaStream_t stream);
void embed_norm(const Lookup& lookup, const Norm& norm, cudaStream_t stream);

/// `out` may be `sum.x`.
void activate(const Sum& sum, Shape shape, Activation activation, Values out, cudaStream_t stream);
inline void convert(Values in, Shape shape, Values out, cudaStream_t stream) {
  activate({in, nullptr, nullptr}, shape, Activation::identity, out, stream);
}
void gather(const float* x, const std::size_t* rows, Shape shape, float* out, cudaStream_t stream);
/// A row of `out` for each of `parts`.
void pool(const float* x, const Pooled* parts, Shape shape, float* out, cudaStream_t stream);
void normalize(const float* x, Shape shape, float* out, cudaStream_t stream);

inline constexpr int kTileQueries = 64;
inline constexpr int kDeepestOnTensorCores = 64;
inline constexpr int kCopiedAtOnce = 8;  ///< There, the depth must be a multiple of it.

/// Up to kTileQueries of one sequence's queries.
struct Tile {
  std::size_t first_row;  ///< Of the sequence.
  std::size_t first_pair;
  int length;
  int first_query;
};

struct Attention {
  Values qkv;
  int heads;
  int depth;
  const float* bias;  ///< heads × (2 reach + 1)
  int reach;

  const Tile* tiles;  ///< Null for a lone sequence of this `length`.
  std::size_t tile_count;
  int length;

  // Only for `attend_in_general`. Each may be null.
  const std::int32_t* places;
  const std::uint8_t* visible;
  float* probabilities;  ///< heads × pairs
  std::size_t pairs;

  void* out;  ///< In the type of `qkv`.
};

/// In a type of 16 bits.
void attend_on_tensor_cores(const Attention& attention, cudaStream_t stream);
/// In float32, at any depth.
void attend_in_general(const Attention& attention, cudaStream_t stream);

}  // namespace mpnet::cuda

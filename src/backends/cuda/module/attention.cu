// Attention over packed sequences. A block takes one head of one tile of queries and passes over
// the keys once, with an online softmax, so neither the scores nor their bias ever lie in memory.

#include "backends/cuda/module/values.cuh"

namespace mpnet::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kWarpQueries = kTileQueries / kWarps;
constexpr int kTileKeys = 64;
constexpr int kQuad = 4;  // The lanes that share a row of a matrix instruction.

// This block's head and sequence.
struct Head {
  __device__ explicit Head(const Attention& a)
      : tile(a.tiles != nullptr
                 ? a.tiles[blockIdx.x]
                 : Tile{0, 0, a.length, static_cast<int>(blockIdx.x) * kTileQueries}),
        depth(a.depth),
        reach(a.reach),
        width(static_cast<std::size_t>(a.heads) * depth),
        scale(1 / sqrtf(static_cast<float>(depth))),
        queries(a.qkv + tile.first_row * 3 * width + std::size_t{blockIdx.y} * depth),
        bias(a.bias + std::size_t{blockIdx.y} * (2 * reach + 1) + reach) {}

  // `third` is 0 for the queries, 1 for the keys and 2 for the values. Outside them it gives 0.
  __device__ float at(int third, int token, int d) const {
    return token < tile.length && d < depth ? queries[(std::size_t{3} * token + third) * width + d]
                                            : 0.F;
  }
  __device__ float bias_at(int offset) const {
    return bias[offset < -reach ? -reach : offset > reach ? reach : offset];
  }
  __device__ std::size_t out_index(int query, int d) const {
    return (tile.first_row + query) * width + std::size_t{blockIdx.y} * depth + d;
  }

  Tile tile;
  int depth;
  int reach;
  std::size_t width;
  float scale;
  const float* queries;
  const float* bias;  // At distance 0.
};

// One query's softmax so far. A NaN passes by the maximum, but reaches the total.
struct Softmax {
  // Gives the factor for all that was summed before.
  __device__ float raise_to(float greatest) {
    if (!(greatest > peak)) return 1;
    const float factor = expf(peak - greatest);
    peak = greatest;
    total *= factor;
    return factor;
  }

  __device__ float weigh(float score) {
    const float weight = score == -INFINITY ? 0 : expf(score - peak);
    total += weight;
    return weight;
  }

  float peak = -INFINITY;
  float total = 0;  // This lane's part.
};

template <DType kType>
__device__ std::uint32_t paired(float low, float high) {
  return narrowed(low, kType) | std::uint32_t{narrowed(high, kType)} << 16;
}

// Pairs of 16-bit values. Four spare words a row put the 32 lanes' reads in 32 banks.
template <int kDepth>
struct SharedKeys {
  std::uint32_t keys[kTileKeys][kDepth / 2 + 4];
  std::uint32_t values[kDepth][kTileKeys / 2 + 4];  // Transposed.
};

// `count` keys, a multiple of 16, with zeros past the sequence's end.
template <DType kType, int kDepth>
__device__ void load_keys(const Head& head, int first, int count, SharedKeys<kDepth>& shared) {
  for (int i = static_cast<int>(threadIdx.x); i < count * kDepth / 2; i += kWarps * kWarp) {
    const int key = i / (kDepth / 2);
    const int pair = i % (kDepth / 2);
    shared.keys[key][pair] =
        paired<kType>(head.at(1, first + key, 2 * pair), head.at(1, first + key, 2 * pair + 1));
    const int d = i % kDepth;
    const int two = i / kDepth;
    shared.values[d][two] =
        paired<kType>(head.at(2, first + 2 * two, d), head.at(2, first + 2 * two + 1, d));
  }
}

// A warp's 16 queries, in registers. Each lane has parts of two: `query` and the eighth after it.
template <DType kType, int kDepth>
class WarpQueries {
 public:
  __device__ WarpQueries(const Head& head, int first)
      : head_(head), g_(threadIdx.x % kWarp / kQuad), t_(threadIdx.x % kQuad), query_(first + g_) {
#pragma unroll
    for (int i = 0; i < kDepth / 4; ++i) {
      const int query = query_ + 8 * (i % 2);
      const int d = 8 * (i / 2) + 2 * t_;
      queries_[i / 4][i % 4] = paired<kType>(head.at(0, query, d), head.at(0, query, d + 1));
    }
  }

  // The 16 keys from `first`, which lie in `shared` from `offset`.
  __device__ void attend(const SharedKeys<kDepth>& shared, int offset, int first) {
    float scores[2][4] = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const std::uint32_t* const key = shared.keys[offset + 8 * half + g_] + t_;
#pragma unroll
      for (int step = 0; step < kDepth / 16; ++step)
        multiply_add<kType>(queries_[step], {key[8 * step], key[8 * step + 4]}, scores[half]);
    }
    std::uint32_t weights[4];
#pragma unroll
    for (int row = 0; row < 2; ++row) weigh(row, first, scores, weights);
#pragma unroll
    for (int part = 0; part < kDepth / 8; ++part) {
      const std::uint32_t* const value = shared.values[8 * part + g_] + offset / 2 + t_;
      multiply_add<kType>(weights, {value[0], value[4]}, sums_[part]);
    }
  }

  __device__ void write(Values out) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const float scale = 1 / sum_over(kQuad, softmax_[row].total);
#pragma unroll
      for (int i = 0; i < kDepth / 4; ++i) {
        const int d = 8 * (i / 2) + 2 * t_ + i % 2;
        if (query_ + 8 * row < head_.tile.length && d < head_.depth)
          store(out, head_.out_index(query_ + 8 * row, d), sums_[i / 2][2 * row + i % 2] * scale);
      }
    }
  }

 private:
  // Two results of a matrix instruction, side by side, have the layout of its left operand.
  __device__ void weigh(int row, int first, const float (&scores)[2][4],
                        std::uint32_t (&weights)[4]) {
    float own[4];
    float greatest = -INFINITY;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int key = first + 8 * (i / 2) + 2 * t_ + i % 2;
      own[i] = key < head_.tile.length ? scores[i / 2][2 * row + i % 2] * head_.scale +
                                             head_.bias_at(key - query_ - 8 * row)
                                       : -INFINITY;
      greatest = fmaxf(greatest, own[i]);
    }
    const float factor = softmax_[row].raise_to(max_over(kQuad, greatest));
#pragma unroll
    for (int i = 0; i < kDepth / 4; ++i) sums_[i / 2][2 * row + i % 2] *= factor;
#pragma unroll
    for (float& score : own) score = softmax_[row].weigh(score);
    weights[row] = paired<kType>(own[0], own[1]);
    weights[2 + row] = paired<kType>(own[2], own[3]);
  }

  const Head& head_;
  int g_;  // As in `multiply_add`.
  int t_;
  int query_;
  std::uint32_t queries_[kDepth / 16][4];
  float sums_[kDepth / 8][4] = {};
  Softmax softmax_[2];
};

template <DType kType, int kDepth>
__global__ void tensor_core_kernel(Attention attention) {
  __shared__ SharedKeys<kDepth> shared;
  const Head head(attention);
  const int length = head.tile.length;
  const int first_query =
      head.tile.first_query + static_cast<int>(threadIdx.x) / kWarp * kWarpQueries;
  const bool has_queries = first_query < length;  // A warp without any still helps to load.
  WarpQueries<kType, kDepth> queries(head, first_query);
  for (int first = 0; first < length; first += kTileKeys) {
    const int count = length - first < kTileKeys ? (length - first + 15) / 16 * 16 : kTileKeys;
    load_keys<kType>(head, first, count, shared);
    sync_block();
    for (int offset = 0; has_queries && offset < count; offset += 16)
      queries.attend(shared, offset, first + offset);
    sync_block();
  }
  if (has_queries) queries.write(attention.out);
}

__device__ float general_score(const Attention& a, const Head& head, int query, int key) {
  const Tile& tile = head.tile;
  if (key >= tile.length) return -INFINITY;
  if (a.visible != nullptr &&
      a.visible[tile.first_pair + std::size_t{1} * query * tile.length + key] == 0)
    return -INFINITY;
  float dot = 0;
  for (int d = 0; d < head.depth; ++d) dot += head.at(0, query, d) * head.at(1, key, d);
  const int offset = a.places == nullptr
                         ? key - query
                         : a.places[tile.first_row + key] - a.places[tile.first_row + query];
  return dot * head.scale + head.bias_at(offset);
}

// A warp takes one query. Its lanes take a key each for the scores, and then a column each.
__device__ void attend_one(const Attention& a, const Head& head, int query,
                           float (&weights)[kWarp]) {
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  const int length = head.tile.length;
  float* const out = static_cast<float*>(a.out.data) + head.out_index(query, 0);
  Softmax softmax;
  for (int first = 0; first < length; first += kWarp) {
    const float score = general_score(a, head, query, first + lane);
    const float factor = softmax.raise_to(max_over(kWarp, score));
    weights[lane] = softmax.weigh(score);
    sync_warp();
    for (int d = lane; d < head.depth; d += kWarp) {
      float sum = first == 0 ? 0 : out[d] * factor;
      for (int k = 0; k < kWarp; ++k) sum += weights[k] * head.at(2, first + k, d);
      out[d] = sum;
    }
    sync_warp();
  }
  const float total = sum_over(kWarp, softmax.total);
  const float scale = total == 0 ? 0 : 1 / total;
  for (int d = lane; d < head.depth; d += kWarp) out[d] *= scale;
  if (a.probabilities == nullptr) return;
  float* const row = a.probabilities + blockIdx.y * a.pairs + head.tile.first_pair +
                     std::size_t{1} * query * length;
  for (int key = lane; key < length; key += kWarp)
    row[key] = softmax.weigh(general_score(a, head, query, key)) * scale;
}

__global__ void general_kernel(Attention attention) {
  __shared__ float weights[kWarps][kWarp];
  const Head head(attention);
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  for (int i = warp; i < kTileQueries && head.tile.first_query + i < head.tile.length; i += kWarps)
    attend_one(attention, head, head.tile.first_query + i, weights[warp]);
}

void launch_over_tiles(void (*kernel)(Attention), const Attention& attention, cudaStream_t stream) {
  if (attention.tile_count > 0)
    launch(kernel, dim3(attention.tile_count, attention.heads), kWarps * kWarp, stream, attention);
}

template <DType kType>
void attend_in(const Attention& attention, cudaStream_t stream) {
  launch_over_tiles(attention.depth <= 32 ? tensor_core_kernel<kType, 32>
                                          : tensor_core_kernel<kType, kDeepestOnTensorCores>,
                    attention, stream);
}

}  // namespace

void attend_on_tensor_cores(const Attention& attention, cudaStream_t stream) {
  (attention.out.type == DType::f16 ? attend_in<DType::f16> : attend_in<DType::bf16>)(attention,
                                                                                      stream);
}

void attend_in_general(const Attention& attention, cudaStream_t stream) {
  launch_over_tiles(general_kernel, attention, stream);
}

}  // namespace mpnet::cuda

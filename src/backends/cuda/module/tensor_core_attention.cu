// Attention in 16 bits. While the warps work on one tile of keys, the next is being copied in.

#include "backends/cuda/module/attention.cuh"

namespace mpnet::cuda {
namespace {

constexpr int kTileKeys = 64;
constexpr int kStep = 16;  // The keys, or the depth, of one matrix instruction.
constexpr int kQuad = 4;   // The lanes that share a row of its result.

using NarrowHead = Head<std::uint16_t>;

// The spare end of each row puts the eight rows of a matrix in different banks.
template <int kDepth>
struct alignas(16) KeyTile {
  std::uint16_t keys[kTileKeys][kDepth + kCopiedAtOnce];
  std::uint16_t values[kTileKeys][kDepth + kCopiedAtOnce];
  float bias[kTileQueries + kTileKeys];  // By key - query + kTileQueries, within the two tiles.
};

// Whole steps of keys, with zeros past the sequence's end and the head's depth.
template <int kDepth>
__device__ void start_loading(const NarrowHead& head, int first, KeyTile<kDepth>& tile) {
  constexpr int kPieces = kDepth / kCopiedAtOnce;
  static_assert(kWarps * kWarp == kTileQueries + kTileKeys);
  const auto thread = static_cast<int>(threadIdx.x);
  const int d = thread % kPieces * kCopiedAtOnce;
#pragma unroll
  for (int pass = 0; pass < kTileKeys; pass += kWarps * kWarp / kPieces) {
    const int key = pass + thread / kPieces;
    if (first + key / kStep * kStep >= head.tile.length) break;
    const bool real = head.has(first + key, d);
    start_copy(real ? head.in(kKeys, first + key, d) : head.qkv, &tile.keys[key][d], real);
    start_copy(real ? head.in(kValues, first + key, d) : head.qkv, &tile.values[key][d], real);
  }
  tile.bias[thread] = head.bias_at(first - head.tile.first_query + thread - kTileQueries);
}

// A warp's 16 queries, in registers. Each lane has parts of two: `query_` and the eighth after it.
template <DType kType, int kDepth>
class WarpQueries {
 public:
  __device__ explicit WarpQueries(const NarrowHead& head)
      : head_(head),
        lane_(threadIdx.x % kWarp),
        column_(lane_ % kQuad * 2),
        query_(head.first_query_of_warp() + lane_ / kQuad) {
#pragma unroll
    for (int i = 0; i < kDepth / 4; ++i) {
      const int query = query_ + 8 * (i % 2);
      const int d = 8 * (i / 2) + column_;
      queries_[i / 4][i % 4] =
          head.has(query, d) ? *reinterpret_cast<const std::uint32_t*>(head.in(kQueries, query, d))
                             : 0;
    }
  }

  // With a constant `count`, the steps have no branches between them.
  __device__ void attend(const KeyTile<kDepth>& tile, int count) {
    Scores scores = {};
#pragma unroll
    for (int key = 0; key < kTileKeys; key += kStep) {
      if (key >= count) break;
#pragma unroll
      for (int d = 0; d < kDepth; d += kStep) {
        std::uint32_t keys[4];
        load_matrices<false>(&tile.keys[key + lane_ % 8 + lane_ / 16 * 8][d + (lane_ & 8)], keys);
        multiply_add<kType>(queries_[d / kStep], {keys[0], keys[1]}, scores[key / 8]);
        multiply_add<kType>(queries_[d / kStep], {keys[2], keys[3]}, scores[key / 8 + 1]);
      }
    }
#pragma unroll
    for (int row = 0; row < 2; ++row) weigh(row, tile, count, scores);
#pragma unroll
    for (int key = 0; key < kTileKeys; key += kStep) {
      if (key >= count) break;
      // Two results of a matrix instruction, side by side, have the layout of its left operand.
      const float (&left)[4] = scores[key / 8];
      const float (&right)[4] = scores[key / 8 + 1];
      const std::uint32_t weights[] = {
          paired<kType>(left[0], left[1]), paired<kType>(left[2], left[3]),
          paired<kType>(right[0], right[1]), paired<kType>(right[2], right[3])};
#pragma unroll
      for (int d = 0; d < kDepth; d += kStep) {
        std::uint32_t values[4];
        load_matrices<true>(&tile.values[key + lane_ % 16][d + lane_ / 16 * 8], values);
        multiply_add<kType>(weights, {values[0], values[1]}, sums_[d / 8]);
        multiply_add<kType>(weights, {values[2], values[3]}, sums_[d / 8 + 1]);
      }
    }
  }

  __device__ void write() {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int query = query_ + 8 * row;
      const float scale = 1 / sum_over(kQuad, softmax_[row].total);
#pragma unroll
      for (int d = 0; d < kDepth; d += 8) {
        const float* const sums = &sums_[d / 8][2 * row];
        if (head_.has(query, d))
          *reinterpret_cast<std::uint32_t*>(head_.result(query, d + column_)) =
              paired<kType>(sums[0] * scale, sums[1] * scale);
      }
    }
  }

 private:
  using Scores = float[kTileKeys / 8][4];

  // Turns one row's products into its weights.
  __device__ void weigh(int row, const KeyTile<kDepth>& tile, int count, Scores& scores) {
    const float* const bias =
        tile.bias + kTileQueries + column_ - (query_ + 8 * row - head_.tile.first_query);
    const auto each = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < kTileKeys / 4; ++i) {
        if (i / 4 * kStep < count) visit(8 * (i / 2) + i % 2, scores[i / 2][2 * row + i % 2]);
      }
    };
    float greatest = -INFINITY;
    each([&](int key, float& score) {
      // Times 0, a key that has overflowed gives a NaN. Its -∞ would only have hidden it.
      score = fmaf(score, head_.scale, fmaf(score, 0, bias[key]));
      if (count < kTileKeys && key + column_ >= count) score = -INFINITY;
      greatest = fmaxf(greatest, score);
    });
    const float factor = softmax_[row].raise_to(max_over(kQuad, greatest));
#pragma unroll
    for (int i = 0; i < kDepth / 4; ++i) sums_[i / 2][2 * row + i % 2] *= factor;
    each([&](int /*key*/, float& score) { score = softmax_[row].weigh(score); });
  }

  const NarrowHead& head_;
  int lane_;
  int column_;  // The first of this lane's two, in each eight of a result.
  int query_;
  std::uint32_t queries_[kDepth / kStep][4];
  float sums_[kDepth / 8][4] = {};
  Softmax softmax_[2];
};

template <DType kType, int kDepth>
__global__ void __launch_bounds__(kWarps* kWarp, 4) tensor_core_kernel(Attention attention) {
  __shared__ KeyTile<kDepth> tiles[2];
  const NarrowHead head(attention);
  const int length = head.tile.length;
  const bool has_queries = head.first_query_of_warp() < length;  // If not, it still helps to load.
  start_loading(head, 0, tiles[0]);
  WarpQueries<kType, kDepth> queries(head);
  for (int first = 0, now = 0; first < length; first += kTileKeys, now ^= 1) {
    finish_copies();
    sync_block();
    if (first + kTileKeys < length) start_loading(head, first + kTileKeys, tiles[now ^ 1]);
    if (!has_queries) continue;
    if (first + kTileKeys <= length) {
      queries.attend(tiles[now], kTileKeys);
    } else {
      queries.attend(tiles[now], length - first);
    }
  }
  if (has_queries) queries.write();
}

template <DType kType>
void attend_in(const Attention& attention, cudaStream_t stream) {
  launch_over_tiles(attention.depth <= 32 ? tensor_core_kernel<kType, 32>
                                          : tensor_core_kernel<kType, kDeepestOnTensorCores>,
                    attention, stream);
}

}  // namespace

void attend_on_tensor_cores(const Attention& attention, cudaStream_t stream) {
  (attention.qkv.type == DType::f16 ? attend_in<DType::f16> : attend_in<DType::bf16>)(attention,
                                                                                      stream);
}

}  // namespace mpnet::cuda

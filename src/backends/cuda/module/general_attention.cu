// Attention in float32, at any depth and with every option. A warp takes 16 queries. Its lanes take
// a key each for the scores, and then a column each for the results, which wait in the output.

#include "backends/cuda/module/attention.cuh"

namespace mpnet::cuda {
namespace {

using WideHead = Head<float>;
using PerQuery = float[kWarpQueries];

// The two sides of a product over 32 terms. Spare columns put the lanes' writes in different banks.
struct alignas(16) Operands {
  float of_queries[kWarp][kWarpQueries + 4];
  float of_lanes[kWarp][kWarp + 1];
};

__device__ int own_lane() { return static_cast<int>(threadIdx.x % kWarp); }

__device__ float value_at(const WideHead& head, Third third, int token, int d) {
  return head.has(token, d) ? *head.in(third, token, d) : 0.F;
}

__device__ void add_products(const Operands& operands, PerQuery& sums) {
  sync_warp();
#pragma unroll 8
  for (int term = 0; term < kWarp; ++term) {
    const float own = operands.of_lanes[term][own_lane()];
#pragma unroll
    for (int q = 0; q < kWarpQueries; ++q) sums[q] += operands.of_queries[term][q] * own;
  }
  sync_warp();
}

// Of the warp's queries with the 32 keys from `first`.
__device__ void multiply_keys(const WideHead& head, int first, Operands& operands,
                              PerQuery& products) {
  const int lane = own_lane();
  for (int d = 0; d < head.depth; d += kWarp) {
#pragma unroll
    for (int q = 0; q < kWarpQueries; ++q)
      operands.of_queries[lane][q] =
          value_at(head, kQueries, head.first_query_of_warp() + q, d + lane);
#pragma unroll 16
    for (int key = 0; key < kWarp; ++key)
      operands.of_lanes[lane][key] = value_at(head, kKeys, first + key, d + lane);
    add_products(operands, products);
  }
}

// results = results × factors + weights × the 32 values from `first`
__device__ void add_values(const WideHead& head, int first, const PerQuery& factors,
                           Operands& operands) {
  const int query = head.first_query_of_warp();
  for (int d = own_lane(); d - own_lane() < head.depth; d += kWarp) {
    PerQuery sums;
#pragma unroll
    for (int q = 0; q < kWarpQueries; ++q)
      sums[q] = first > 0 && head.has(query + q, d) ? *head.result(query + q, d) * factors[q] : 0;
#pragma unroll 16
    for (int key = 0; key < kWarp; ++key)
      operands.of_lanes[key][own_lane()] = value_at(head, kValues, first + key, d);
    add_products(operands, sums);
#pragma unroll
    for (int q = 0; q < kWarpQueries; ++q) {
      if (head.has(query + q, d)) *head.result(query + q, d) = sums[q];
    }
  }
}

__device__ std::size_t pair_of(const Tile& tile, int query, int key) {
  return tile.first_pair + std::size_t{1} * query * tile.length + key;
}

// A score waits where its probability will be, until the query's total is known.
__device__ float score_of(const Attention& a, const WideHead& head, int query, int key,
                          float product) {
  const Tile& tile = head.tile;
  if (query >= tile.length || key >= tile.length) return -INFINITY;
  const int offset = a.places == nullptr
                         ? key - query
                         : a.places[tile.first_row + key] - a.places[tile.first_row + query];
  const bool hidden = a.visible != nullptr && a.visible[pair_of(tile, query, key)] == 0;
  const float score = hidden ? -INFINITY : product * head.scale + head.bias_at(offset);
  if (a.probabilities != nullptr)
    a.probabilities[blockIdx.y * a.pairs + pair_of(tile, query, key)] = score;
  return score;
}

__device__ void finish(const Attention& a, const WideHead& head, int query, Softmax softmax) {
  const float total = sum_over(kWarp, softmax.total);
  const float scale = total == 0 ? 0 : 1 / total;
  for (int d = own_lane(); d < head.depth; d += kWarp) *head.result(query, d) *= scale;
  if (a.probabilities == nullptr) return;
  float* const row = a.probabilities + blockIdx.y * a.pairs + pair_of(head.tile, query, 0);
  for (int key = own_lane(); key < head.tile.length; key += kWarp)
    row[key] = softmax.weigh(row[key]) * scale;
}

__global__ void general_kernel(Attention attention) {
  __shared__ Operands of_warps[kWarps];
  Operands& operands = of_warps[threadIdx.x / kWarp];
  const WideHead head(attention);
  const int query = head.first_query_of_warp();
  if (query >= head.tile.length) return;
  Softmax softmax[kWarpQueries];
  for (int first = 0; first < head.tile.length; first += kWarp) {
    PerQuery products = {};
    multiply_keys(head, first, operands, products);
    PerQuery factors;
#pragma unroll
    for (int q = 0; q < kWarpQueries; ++q) {
      const float score = score_of(attention, head, query + q, first + own_lane(), products[q]);
      factors[q] = softmax[q].raise_to(max_over(kWarp, score));
      operands.of_queries[own_lane()][q] = softmax[q].weigh(score);
    }
    add_values(head, first, factors, operands);
  }
#pragma unroll
  for (int q = 0; q < kWarpQueries; ++q) {
    if (query + q < head.tile.length) finish(attention, head, query + q, softmax[q]);
  }
}

}  // namespace

void attend_in_general(const Attention& attention, cudaStream_t stream) {
  launch_over_tiles(general_kernel, attention, stream);
}

}  // namespace mpnet::cuda

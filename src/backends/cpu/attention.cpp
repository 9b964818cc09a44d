#include "backends/cpu/attention.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "backends/cpu/direct_product.h"

namespace mpnet::cpu {
namespace {

// Queries whose scores are held at once.
constexpr std::size_t kQueryBlock = kFinishedTogether;

// Below this length, rounding to integers costs more than their faster products save.
constexpr std::size_t kShortestInIntegers = 128;

// One head of one sequence.
struct Head {
  Strided<const float> queries;
  Strided<const float> keys;
  Strided<const float> values;
  Strided<float> out;
  std::size_t length;
  std::size_t depth;
  const SelfAttention& layer;
  const float* bias;  // The head's row of the layer's table.
  // These are the sequence's parts of AttentionOptions, or null.
  const std::int32_t* places;
  const std::uint8_t* visible;
  float* probabilities;
};

// What is added to one query's scores: a slice of the table, or else a row made in `buffer`.
const float* bias_of(const Head& head, std::size_t query, float* buffer) {
  if (head.places == nullptr && head.visible == nullptr)
    return head.bias + head.layer.first_column(query);
  for (std::size_t key = 0; key < head.length; ++key) {
    const auto offset = head.places == nullptr ? static_cast<std::ptrdiff_t>(key - query)
                                               : head.places[key] - head.places[query];
    const bool hidden = head.visible != nullptr && head.visible[query * head.length + key] == 0;
    buffer[key] = hidden ? -INFINITY : head.bias[head.layer.column(offset)];
  }
  return buffer;
}

// Turns one query's scores into softmax's numerators, and gives their total.
float weigh(const Head& head, std::size_t query, float* scores, float* buffer,
            const RowKernels& rows) {
  float total = 1;
  const std::uint8_t* const visible =
      head.visible == nullptr ? nullptr : head.visible + query * head.length;
  if (visible != nullptr && std::all_of(visible, visible + head.length, std::logical_not{})) {
    std::fill_n(scores, head.length, 0.F);
  } else {
    const float scale = 1 / std::sqrt(static_cast<float>(head.depth));
    total = rows.exponentiate(scores, scale, bias_of(head, query, buffer), head.length);
  }
  if (head.probabilities != nullptr) {
    std::transform(scores, scores + head.length, head.probabilities + query * head.length,
                   [&](float weight) { return weight / total; });
  }
  return total;
}

// A head's rows are short and far apart, which the processor's own prefetching cannot follow.
void prefetch(Strided<const float> matrix, std::size_t rows, std::size_t columns) {
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t c = 0; c < columns; c += kCacheLine / sizeof(float))
      __builtin_prefetch(matrix[r] + c, 0, 2);
  }
}

void attend(const Head& head, std::size_t first_query, std::size_t end_query,
            const KernelSet& kernels, bool integers) {
  const RowKernels& rows = *kernels.rows;
  const auto format_for = [&](std::size_t depth, std::size_t columns) {
    if (integers) return RowFormat{&rows, kernels.attention_i16, depth};
    const bool narrow = columns <= kernels.attention_f32->panel_columns / 2;
    return RowFormat{&rows, narrow ? kernels.narrow_f32 : kernels.attention_f32, depth};
  };
  for (const auto& part : {head.keys, head.values, head.queries})
    prefetch(part, head.length, head.depth);

  const RowFormat key_format = format_for(head.depth, head.length);
  const Scratch<Word> key_memory(PackedMatrix::words_needed(key_format, head.length));
  const PackedMatrix keys(key_format, head.length, key_memory.data());
  keys.pack_columns(head.keys);

  const RowFormat value_format = format_for(head.length, head.depth);
  const Scratch<Word> value_memory(PackedMatrix::words_needed(value_format, head.depth));
  const PackedMatrix values(value_format, head.depth, value_memory.data());
  values.pack_rows(head.values);

  const std::size_t stride = round_up(head.length, 2 * kWidestVector) + kWidestVector;
  const Scratch<float> score_memory((kQueryBlock + 1) * stride);  // The last row is for a bias.
  const Strided<float> scores{score_memory.data(), stride};
  for (std::size_t q = 0; q < std::min(kQueryBlock, head.length); ++q) {
    std::fill(scores[q] + head.length, scores[q + 1], 0.F);
  }

  for (std::size_t first = first_query; first < end_query; first += kQueryBlock) {
    const std::size_t count = std::min(kQueryBlock, end_query - first);
    const DirectProduct scoring(head.queries.from(first), count, keys, {scores});
    scoring.prepare(0, count);
    scoring.multiply();

    float totals[kQueryBlock];
    for (std::size_t q = 0; q < count; ++q) {
      totals[q] = weigh(head, first + q, scores[q], scores[kQueryBlock], rows);
    }

    const DirectProduct mixing({scores.data, stride}, count, values, {head.out.from(first)});
    mixing.prepare(0, count, totals);
    mixing.multiply();
  }
}

}  // namespace

Tensor attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                 const AttentionOptions& options, const KernelSet& kernels, ThreadPool& pool) {
  const std::size_t width = qkv.columns() / 3;
  const std::size_t depth = width / layer.heads();
  Tensor out = Tensor::temporary(qkv.rows(), width);
  if (options.probabilities != nullptr) {
    *options.probabilities =
        Tensor::temporary(layer.heads(), sequences.first_pair(sequences.count()));
  }
  if (out.size() == 0) return out;

  // With more threads than heads, each head's queries are cut into parts.
  const std::size_t heads = sequences.count() * layer.heads();
  const std::size_t parts = divide_up(pool.share(), heads);
  pool.for_ranges(heads * parts, 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t task = begin; task < end; ++task) {
      const std::size_t s = task / parts / layer.heads();
      const std::size_t h = task / parts % layer.heads();
      const std::size_t length = sequences.length(s);
      const std::size_t part_queries = round_up(divide_up(length, parts), kQueryBlock);
      const std::size_t first_query = task % parts * part_queries;
      if (first_query >= length) continue;

      const Strided<const float> queries{qkv.row(sequences.first_row(s)) + h * depth,
                                         qkv.columns()};
      const Head head{
          .queries = queries,
          .keys = queries.from(0, width),
          .values = queries.from(0, 2 * width),
          .out = {out.row(sequences.first_row(s)) + h * depth, width},
          .length = length,
          .depth = depth,
          .layer = layer,
          .bias = layer.bias.row(h),
          .places = options.places.empty() ? nullptr : &options.places[sequences.first_row(s)],
          .visible = options.visible.empty() ? nullptr : &options.visible[sequences.first_pair(s)],
          .probabilities = options.probabilities == nullptr
                               ? nullptr
                               : options.probabilities->row(h) + sequences.first_pair(s)};
      const bool integers =
          (layer.arithmetic == Arithmetic::int16 || layer.arithmetic == Arithmetic::int8) &&
          kernels.int16_is_fast && length >= kShortestInIntegers;
      attend(head, first_query, std::min(length, first_query + part_queries), kernels, integers);
    }
  });
  return out;
}

}  // namespace mpnet::cpu

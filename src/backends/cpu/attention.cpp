#include "backends/cpu/attention.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/direct_product.h"
#include "base/random.h"

namespace mpnet::cpu {
namespace {

// Queries whose scores are held at once. The backward pass also sums over them, and wants more.
constexpr std::size_t kQueryBlock = kFinishedTogether;
constexpr std::size_t kBackwardQueryBlock = 96;

// Below this length, rounding to integers costs more than their faster products save.
constexpr std::size_t kShortestInIntegers = 128;

// A head's rows are short and far apart, which the processor's own prefetching cannot follow.
void prefetch(const Block& matrix) {
  for (std::size_t r = 0; r < matrix.rows; ++r) {
    for (std::size_t c = 0; c < matrix.columns; c += kCacheLine / sizeof(float))
      __builtin_prefetch(matrix.row(r) + c, 0, 2);
  }
}

// Zeros beyond each row's end, as a product over the rows expects of softmax's numerators.
class Scores {
 public:
  Scores(std::size_t rows, std::size_t columns)
      : memory_(rows * spread_stride(columns)),
        block_{memory_.data(), rows, columns, spread_stride(columns)} {
    for (std::size_t r = 0; r < rows; ++r) std::fill(row(r) + columns, row(r + 1), 0.F);
  }

  float* row(std::size_t r) const { return block_.row(r); }
  Block first(std::size_t rows) const { return block_.row_range(0, rows); }

 private:
  Scratch<float> memory_;
  Block block_;
};

void multiply(const Block& left, const Operand& right, const Block& out,
              const float* totals = nullptr, bool accumulate = false) {
  const DirectProduct product({left.data, left.stride}, left.rows, right.packed(),
                              {.rows = {out.data, out.stride}, .accumulate = accumulate});
  product.prepare(0, left.rows, totals);
  product.multiply();
}

// Says whether any key is left. It has no branch, so that the compiler vectorises it.
bool hide(const std::uint8_t* __restrict visible, std::size_t count, float* __restrict bias) {
  std::uint8_t any = 0;
  for (std::size_t key = 0; key < count; ++key) {
    const float own = bias[key];
    bias[key] = visible[key] != 0 ? own : -INFINITY;
    any |= visible[key];
  }
  return any != 0;
}

// One head of one sequence.
class Head {
 public:
  Head(const AttentionInputs& inputs, std::size_t sequence, std::size_t head,
       const KernelSet& kernels)
      : layer_(inputs.layer),
        options_(inputs.options),
        kernels_(kernels),
        rows_(*kernels.rows),
        head_(head),
        first_row_(inputs.sequences.first_row(sequence)),
        first_pair_(inputs.sequences.first_pair(sequence)),
        length_(inputs.sequences.length(sequence)),
        depth_(inputs.qkv.columns() / 3 / layer_.heads()),
        scale_(1 / std::sqrt(static_cast<float>(depth_))),
        queries_(part_of(inputs.qkv, 0)),
        keys_(part_of(inputs.qkv, 1)),
        values_(part_of(inputs.qkv, 2)),
        consecutive_(count_consecutive()),
        bias_buffer_(length_) {
    for (const Block& part : {keys_, values_, queries_}) prefetch(part);
  }

  void forward(std::size_t first_query, std::size_t end_query, const Tensor& context) const {
    const bool integers =
        (layer_.arithmetic == Arithmetic::int16 || layer_.arithmetic == Arithmetic::int8) &&
        kernels_.int16_is_fast && length_ >= kShortestInIntegers;
    const Operand keys = pack(keys_.transposed(), integers);
    const Operand values = pack(values_, integers);
    const Scores scores(std::min(kQueryBlock, length_), length_);

    for (std::size_t first = first_query; first < end_query; first += kQueryBlock) {
      const std::size_t count = std::min(kQueryBlock, end_query - first);
      multiply(queries_.row_range(first, count), keys, scores.first(count));
      float totals[kQueryBlock];
      for (std::size_t q = 0; q < count; ++q) {
        totals[q] = weigh(first + q, scores.row(q));
        report(first + q, scores.row(q), totals[q]);
        drop(first + q, scores.row(q), 1);  // Integers rely on no numerator exceeding 1.
      }
      const Block out = part_of(context, 0).row_range(first, count);
      multiply(scores.first(count), values, out, totals);
      if (options_.dropout.rate > 0) scale(out, kept_scale(), out);
    }
  }

  // The keys' and the values' gradients are summed as their transposes, so that only narrow
  // matrices are ever transposed.
  void backward(const Tensor& of_context, const Tensor& of_qkv, float* of_bias) const {
    const Block given = part_of(of_context, 0);
    prefetch(given);
    const Operand keys = pack(keys_.transposed());
    const Operand values = pack(values_.transposed());
    const Operand keys_by_row = pack(keys_);
    const std::size_t block = divide_up(length_, divide_up(length_, kBackwardQueryBlock));
    const Scores weights(block, length_);
    const Scores of_scores(block, length_);
    const Scores of_keys(depth_, length_);
    const Scores of_values(depth_, length_);
    const Scores turned(depth_, std::max(block, kWidestVector));
    const auto add_transposed = [&](const Block& narrow, const Block& wide, const Scores& sums,
                                    bool accumulate) {
      transpose(narrow, {turned.row(0), turned.first(0).stride});
      multiply(turned.first(depth_), pack(wide), sums.first(depth_), nullptr, accumulate);
    };

    for (std::size_t first = 0; first < length_; first += block) {
      const std::size_t count = std::min(block, length_ - first);
      multiply(queries_.row_range(first, count), keys, weights.first(count));
      multiply(given.row_range(first, count), values, of_scores.first(count));
      for (std::size_t q = 0; q < count; ++q) {
        const float total = weigh(first + q, weights.row(q));
        drop(first + q, of_scores.row(q), kept_scale());
        rows_.softmax_backward(weights.row(q), total, of_scores.row(q), length_);
        drop(first + q, weights.row(q), kept_scale());
        add_to_bias(first + q, of_scores.row(q), of_bias);
      }
      multiply(of_scores.first(count), keys_by_row, part_of(of_qkv, 0).row_range(first, count));
      add_transposed(queries_.row_range(first, count), of_scores.first(count), of_keys, first > 0);
      add_transposed(given.row_range(first, count), weights.first(count), of_values, first > 0);
    }

    const Scores upright(length_, depth_);
    const auto put = [&](const Scores& sums, float factor, const Block& out) {
      transpose(sums.first(depth_), {upright.row(0), upright.first(0).stride});
      scale(upright.first(length_), factor, out);
    };
    scale(part_of(of_qkv, 0), scale_, part_of(of_qkv, 0));
    put(of_keys, scale_, part_of(of_qkv, 1));
    put(of_values, 1, part_of(of_qkv, 2));
  }

 private:
  // The head's share of a row's queries, keys or values.
  Block part_of(const Tensor& x, std::size_t third) const {
    return Block::of(x)
        .row_range(first_row_, length_)
        .column_range((third * layer_.heads() + head_) * depth_, depth_);
  }

  Operand pack(const Block& matrix, bool integers = false) const {
    const bool narrow = matrix.columns <= kernels_.attention_f32->panel_columns / 2;
    return {rows_,
            integers ? *kernels_.attention_i16
            : narrow ? *kernels_.narrow_f32
                     : *kernels_.attention_f32,
            matrix};
  }

  static void scale(const Block& in, float factor, const Block& out) {
    for (std::size_t r = 0; r < in.rows; ++r) {
      std::transform(in.row(r), in.row(r) + in.columns, out.row(r),
                     [factor](float value) { return value * factor; });
    }
  }

  std::size_t bias_column(std::size_t query, std::size_t key) const {
    if (options_.places.empty()) return layer_.column(static_cast<std::ptrdiff_t>(key - query));
    return layer_.column(options_.places[first_row_ + key] - options_.places[first_row_ + query]);
  }

  std::size_t count_consecutive() const {
    if (options_.places.empty()) return length_;
    const auto places = options_.places.subspan(first_row_, length_);
    const auto last = std::ranges::adjacent_find(
        places, [](std::int32_t a, std::int32_t b) { return b != a + 1; });
    return std::min<std::size_t>(length_, last - places.begin() + 1);
  }

  // How many of the first keys have their biases side by side in the table.
  std::size_t keys_in_a_row(std::size_t query) const {
    const std::size_t last = consecutive_ - 1;
    return bias_column(query, last) - bias_column(query, 0) == last ? consecutive_ : 0;
  }

  bool is_plain() const { return options_.places.empty() && options_.visible.empty(); }

  // Turns one query's scores into softmax's numerators, and gives their total.
  float weigh(std::size_t query, float* scores) const {
    const float* const bias = layer_.bias.row(head_);
    if (is_plain())
      return rows_.exponentiate(scores, scale_, bias + layer_.first_column(query), length_);
    float* const own = bias_buffer_.data();
    const std::size_t run = keys_in_a_row(query);
    std::copy_n(bias + bias_column(query, 0), run, own);
    for (std::size_t key = run; key < length_; ++key) own[key] = bias[bias_column(query, key)];
    if (options_.visible.empty() ||
        hide(&options_.visible[first_pair_ + query * length_], length_, own))
      return rows_.exponentiate(scores, scale_, own, length_);
    std::fill_n(scores, length_, 0.F);
    return 1;
  }

  void add_to_bias(std::size_t query, const float* of_scores, float* of_bias) const {
    const std::size_t run = keys_in_a_row(query);
    float* const slice = of_bias + bias_column(query, 0);
    rows_.add(slice, of_scores, run, slice);
    for (std::size_t key = run; key < length_; ++key)
      of_bias[bias_column(query, key)] += of_scores[key];
  }

  void report(std::size_t query, const float* numerators, float total) const {
    if (options_.probabilities == nullptr) return;
    std::transform(numerators, numerators + length_,
                   options_.probabilities->row(head_) + first_pair_ + query * length_,
                   [&](float weight) { return weight / total; });
  }

  float kept_scale() const { return 1 / (1 - options_.dropout.rate); }

  void drop(std::size_t query, float* row, float factor) const {
    const auto [key, rate] = options_.dropout;
    if (rate == 0) return;
    rows_.drop(row, length_, {subkey(key, (first_row_ + query) * layer_.heads() + head_), rate},
               factor, row);
  }

  const SelfAttention& layer_;
  const AttentionOptions& options_;
  const KernelSet& kernels_;
  const RowKernels& rows_;
  std::size_t head_;
  std::size_t first_row_;
  std::size_t first_pair_;
  std::size_t length_;
  std::size_t depth_;
  float scale_;
  Block queries_;
  Block keys_;
  Block values_;
  std::size_t consecutive_;  // The first tokens whose places follow one another.
  Scratch<float> bias_buffer_;
};

}  // namespace

Tensor attention(const AttentionInputs& inputs, const KernelSet& kernels, ThreadPool& pool) {
  const Sequences& sequences = inputs.sequences;
  const std::size_t heads = inputs.layer.heads();
  Tensor out = Tensor::temporary(inputs.qkv.rows(), inputs.qkv.columns() / 3);
  if (Tensor* const probabilities = inputs.options.probabilities)
    *probabilities = Tensor::temporary(heads, sequences.first_pair(sequences.count()));
  if (out.rows() == 0) return out;

  // With more threads than heads, each head's queries are cut into parts.
  const std::size_t parts = divide_up(pool.share(), sequences.count() * heads);
  pool.for_ranges(sequences.count() * heads * parts, 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t task = begin; task < end; ++task) {
      const std::size_t s = task / parts / heads;
      const std::size_t length = sequences.length(s);
      const std::size_t part_queries = round_up(divide_up(length, parts), kQueryBlock);
      const std::size_t first_query = task % parts * part_queries;
      if (first_query >= length) continue;
      Head(inputs, s, task / parts % heads, kernels)
          .forward(first_query, std::min(length, first_query + part_queries), out);
    }
  });
  return out;
}

// The sequences go in a fixed number of groups, each with its own sums for the bias, so that the
// threads do not matter.
Tensor attention_backward(const AttentionInputs& inputs, const Tensor& gradient,
                          const Tensor& of_bias, const KernelSet& kernels, ThreadPool& pool) {
  constexpr std::size_t kMostGroups = 8;
  const std::size_t sequences = inputs.sequences.count();
  const std::size_t heads = inputs.layer.heads();
  const std::size_t groups = std::min(kMostGroups, sequences);
  Tensor out = Tensor::temporary(inputs.qkv.rows(), inputs.qkv.columns());
  const Tensor sums = Tensor::cleared(groups * heads, of_bias.columns());
  pool.for_ranges(groups * heads, 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t task = begin; task < end; ++task) {
      for (std::size_t s = task / heads; s < sequences; s += groups) {
        if (inputs.sequences.length(s) == 0) continue;
        Head(inputs, s, task % heads, kernels).backward(gradient, out, sums.row(task));
      }
    }
  });
  for (std::size_t group = 0; group < groups; ++group)
    kernels.rows->add(of_bias.row(0), sums.row(group * heads), of_bias.size(), of_bias.row(0));
  return out;
}

}  // namespace mpnet::cpu

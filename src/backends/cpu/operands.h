#pragma once

#include <cstddef>
#include <span>

#include "backends/cpu/row_format.h"
#include "base/arena.h"
#include "base/function_ref.h"
#include "base/integers.h"
#include "base/thread_pool.h"

namespace mpnet::cpu {

/// The right operand of a product, in panels that lie in the order they are read. It views memory
/// that someone else owns.
class PackedMatrix {
 public:
  /// Gives columns [first, first + count) as rows of `depth` values, either where they are or
  /// copied to `buffer`.
  using ColumnSource =
      FunctionRef<Strided<const float>(std::size_t first, std::size_t count, float* buffer)>;

  static std::size_t words_needed(const RowFormat& format, std::size_t columns);

  PackedMatrix(const RowFormat& format, std::size_t columns, Word* memory);

  /// Fills panels [begin, end), the bias with zeros. Different panels may be filled at once.
  void pack_columns(std::size_t begin, std::size_t end, ColumnSource source) const;

  /// The same from a depth × columns matrix, for float32 and for plain int16.
  void pack_rows(std::size_t begin, std::size_t end, Strided<const float> matrix) const;

  const RowFormat& format() const { return format_; }
  std::size_t columns() const { return columns_; }
  std::size_t panel_count() const { return panel_count_; }

  /// words × panel_columns
  std::span<Word> panel(std::size_t p) const { return {memory_ + p * panel_stride_, panel_words_}; }
  Word* offsets(std::size_t p) const { return panel(p).data() + panel_words_; }
  /// stretches × panel_columns
  float* units(std::size_t p) const { return reinterpret_cast<float*>(offsets(p) + offset_words_); }

  /// Panel p with its offsets and units, or nothing if it is past the last.
  std::span<const Word> extent(std::size_t p) const;

  /// One for each column.
  float* bias() const { return reinterpret_cast<float*>(memory_ + panel_count_ * panel_stride_); }

 private:
  RowFormat format_;
  std::size_t columns_;
  std::size_t panel_count_;
  std::size_t panel_words_;
  std::size_t offset_words_;
  std::size_t panel_stride_;
  Word* memory_;
};

/// A right operand that is packed for a moment, in the arena.
class Operand {
 public:
  /// `matrix` is depth × columns. With a pool, its threads share the packing.
  Operand(const RowKernels& rows, const ProductKernel& kernel, const Block& matrix,
          ThreadPool* pool = nullptr);

  const PackedMatrix& packed() const { return packed_; }

 private:
  Operand(const RowFormat& format, std::size_t columns);

  Scratch<Word> memory_;
  PackedMatrix packed_;
};

/// Writes a block's rows as the columns of `out`, whose rows need room for a multiple of four.
void transpose(const Block& in, Strided<float> out);

/// A stride of an odd number of cache lines, so that rows do not all compete for one set. It has
/// room for a row's padding too.
constexpr std::size_t spread_stride(std::size_t columns) {
  return round_up(columns, 2 * kWidestVector) + kWidestVector;
}

/// What follows a product: out = activation(product + bias), or else out += product + bias.
struct Output {
  Output from(std::size_t row) const { return {rows.from(row), activation, accumulate, cold}; }

  Strided<float> rows;
  Activation activation = Activation::identity;
  bool accumulate = false;
  bool cold = false;  ///< The rows are unlikely to be in the cache.
};

/// The rows that `finish_panel` should be given at once: few enough for the first-level cache.
inline constexpr std::size_t kFinishedTogether = 30;

/// Turns `rows` rows of one panel's sums into their columns of the output.
void finish_panel(const PackedMatrix& right, std::size_t panel, const Word* sums,
                  const float* row_scales, std::size_t rows, const Output& output);

}  // namespace mpnet::cpu

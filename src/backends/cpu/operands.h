#pragma once

#include <cstddef>
#include <span>

#include "backends/cpu/row_format.h"
#include "base/arena.h"
#include "base/function_ref.h"
#include "base/integers.h"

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

  /// Fill every panel, from a columns × depth or a depth × columns matrix.
  void pack_columns(Strided<const float> matrix) const;
  void pack_rows(Strided<const float> matrix) const;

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

/// What follows a product: out = activation(product + bias).
struct Output {
  Strided<float> rows;
  Activation activation = Activation::identity;
};

/// The rows that `finish_panel` should be given at once: few enough for the first-level cache.
inline constexpr std::size_t kFinishedTogether = 30;

/// Turns `rows` rows of one panel's sums into their columns of the output.
void finish_panel(const PackedMatrix& right, std::size_t panel, const Word* sums,
                  const float* row_scales, std::size_t rows, const Output& output);

}  // namespace mpnet::cpu

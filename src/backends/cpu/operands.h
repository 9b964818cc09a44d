#pragma once

#include <cstddef>
#include <span>

#include "backends/cpu/row_format.h"
#include "base/function_ref.h"
#include "base/integers.h"

namespace mpnet::cpu {

/// Rows of floats inside a wider matrix.
template <class Float>
struct Strided {
  Float* data = nullptr;
  std::size_t stride = 0;

  Float* operator[](std::size_t row) const { return data + row * stride; }
  Strided from(std::size_t row, std::size_t column = 0) const {
    return {(*this)[row] + column, stride};
  }
};

/// The right operand of a product, in panels that lie in the order they are read. It views memory
/// that someone else owns.
class PackedMatrix {
 public:
  /// Gives column c's `depth` values, either where they are or copied to `buffer`.
  using ColumnSource = FunctionRef<const float*(std::size_t c, float* buffer)>;

  static std::size_t words_needed(const RowFormat& format, std::size_t columns);

  PackedMatrix(const RowFormat& format, std::size_t columns, Word* memory);

  /// Fills panels [begin, end), the bias with zeros. Different panels may be filled at once.
  void pack_columns(std::size_t begin, std::size_t end, ColumnSource source) const;

  /// Fills every panel from a depth × columns matrix.
  void pack_rows(Strided<const float> matrix) const;

  const RowFormat& format() const { return format_; }
  std::size_t columns() const { return columns_; }
  std::size_t panel_count() const { return panel_count_; }

  /// words × panel_columns
  std::span<Word> panel(std::size_t p) const { return {memory_ + p * panel_stride_, panel_words_}; }
  Word* offsets(std::size_t p) const { return panel(p).data() + panel_words_; }

  /// Panels [p, p + count) with their offsets, as far as there are any.
  std::span<const Word> extent(std::size_t p, std::size_t count) const;

  /// One for each column.
  float* scales() const { return reinterpret_cast<float*>(memory_ + panel_count_ * panel_stride_); }
  float* bias() const { return scales() + panel_count_ * format_.kernel->panel_columns; }

 private:
  RowFormat format_;
  std::size_t columns_;
  std::size_t panel_count_;
  std::size_t panel_words_;
  std::size_t panel_stride_;
  Word* memory_;
};

/// What follows a product: out = activation(product + bias).
struct Output {
  Strided<float> rows;
  Activation activation = Activation::identity;
};

/// Turns `rows` rows of one panel's sums into their columns of the output.
void finish_panel(const PackedMatrix& right, std::size_t panel, const Word* sums,
                  const float* row_scales, std::size_t rows, const Output& output);

}  // namespace mpnet::cpu

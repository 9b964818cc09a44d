#pragma once

#include "backends/cpu/operands.h"

namespace mpnet::cpu {

/// A block of rows times a packed matrix, panel by panel. The work comes in two rounds, and within
/// each, threads may take different ranges.
class DirectProduct {
 public:
  DirectProduct(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
                const Output& output);

  /// Round one, over rows.
  void prepare(std::size_t begin, std::size_t end) const;

  /// Round one for rows of softmax's numerators, padded with zeros. Each is divided by its total.
  void prepare_weights(const float* totals) const;

  /// Round two: panels [begin, end), for `rows` rows from `first_row`.
  void multiply(std::size_t begin, std::size_t end, std::size_t first_row, std::size_t rows) const;

  /// All of round two.
  void multiply() const { multiply(0, right_.panel_count(), 0, rows_); }

 private:
  Word* row(std::size_t r) const { return memory_.data() + r * stride_; }
  void compute_offset(std::size_t r) const;

  Strided<const float> left_;
  std::size_t rows_;
  const PackedMatrix& right_;
  Output output_;
  std::size_t stride_;
  Scratch<Word> memory_;
  Word* offsets_;
  float* scales_;
};

}  // namespace mpnet::cpu

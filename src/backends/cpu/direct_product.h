#pragma once

#include "backends/cpu/operands.h"

namespace mpnet::cpu {

/// A block of rows times a packed matrix, panel by panel. The work comes in two rounds, and within
/// each, threads may take different ranges.
class DirectProduct {
 public:
  DirectProduct(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
                const Output& output);

  /// Round one, over rows. With `totals`, they are softmax's numerators, padded with zeros, and
  /// each is divided by its total.
  void prepare(std::size_t begin, std::size_t end, const float* totals = nullptr) const;

  /// Round two: panels [begin, end), for `rows` rows from `first_row`.
  void multiply(std::size_t begin, std::size_t end, std::size_t first_row, std::size_t rows) const;

  /// All of round two.
  void multiply() const { multiply(0, right_.panel_count(), 0, rows_); }

 private:
  Word* row(std::size_t r) const { return memory_.data() + r * stride_; }
  void fetch_output(std::size_t first_row, std::size_t rows, std::size_t panel) const;

  Strided<const float> left_;
  std::size_t rows_;
  const PackedMatrix& right_;
  Output output_;
  std::size_t stride_;
  std::size_t stretches_;
  Scratch<Word> memory_;
  Word* offsets_;  // rows × stretches
  float* units_;   // rows × stretches
  float* scales_;  // rows: what is left to apply to the sums.
};

}  // namespace mpnet::cpu

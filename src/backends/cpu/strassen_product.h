#pragma once

#include "backends/cpu/operands.h"

namespace mpnet::cpu {

/// The same int16 product by Strassen's method, which needs 7 block products for every 8, or 49 for
/// every 64 with two levels. Integers make it exact, so its bits are those of DirectProduct, even
/// though its sums mix the rows of different texts.
///
/// The operands are cut into side × side blocks: the left by runs of rows, the right by single
/// panels. The right's sums are made as they are needed, so the weights take no more memory.
class StrassenProduct {
 public:
  StrassenProduct(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
                  const Output& output, int levels);

  /// Round one, over the rows of a block.
  std::size_t block_rows() const { return block_rows_; }
  void prepare(std::size_t begin, std::size_t end) const;

  /// Round two, over groups of `side` panels.
  std::size_t groups() const { return right_.panel_count() / side_; }
  void multiply(std::size_t begin, std::size_t end) const;

 private:
  struct Recipe;
  static std::span<const Recipe> recipes_for(int levels);

  // Row r of product i's left operand.
  Word* operand_row(std::size_t i, std::size_t r) const {
    return operands_.data() + (i * block_rows_ + r) * block_words_;
  }

  Strided<const float> left_;
  std::size_t rows_;
  const PackedMatrix& right_;
  Output output_;
  std::span<const Recipe> recipes_;
  std::size_t side_;
  std::size_t block_rows_;
  std::size_t block_words_;
  Scratch<Word> operands_;  // products × block rows × block words
  Scratch<Word> offsets_;   // products × block rows
  Scratch<float> scales_;   // rows
};

}  // namespace mpnet::cpu

#pragma once

#include <cstddef>

#include "backends/cpu/kernels/kernel_set.h"

namespace mpnet::cpu {

/// Rows inside a wider matrix.
template <class T>
struct Strided {
  T* data = nullptr;
  std::size_t stride = 0;

  T* operator[](std::size_t row) const { return data + row * stride; }
  Strided from(std::size_t row, std::size_t column = 0) const {
    return {(*this)[row] + column, stride};
  }
};

enum class Side { left, right };

/// How the rows of both operands of one product become words. An activation row and a weight row
/// are treated alike, and each on its own, so no text can affect another.
struct RowFormat {
  const RowKernels* rows = nullptr;
  const ProductKernel* kernel = nullptr;
  std::size_t depth = 0;
  int strassen_levels = 0;  ///< The most that the elements leave room for: each costs a bit.
  bool rotated = false;
  bool stretched = false;  ///< Each stretch of a row has a scale of its own.

  static RowFormat for_weights(const KernelSet& kernels, Arithmetic arithmetic, std::size_t depth);

  bool is_float() const { return kernel->element == Element::f32; }

  /// The depth with its padding of zeros, in elements and in words.
  std::size_t padded_depth() const;
  std::size_t padded_words() const;

  /// The words that a product must run over.
  std::size_t words() const;

  std::size_t stretches() const { return stretched ? padded_words() / kStretchWords : 1; }

  /// Writes `padded_words()` integer words a row, and for each stretch what 1 is worth, which is
  /// NaN if the row is not finite. With `totals`, see QuantizeJob; the rows are padded already.
  void quantize(Side side, Strided<const float> in, std::size_t count, Strided<Word> out,
                float* units, const float* totals = nullptr) const;
};

}  // namespace mpnet::cpu

#pragma once

#include <cstddef>

#include "backends/cpu/kernels/product_kernel.h"
#include "backends/cpu/kernels/row_kernels.h"
#include "base/arena.h"

namespace mpnet::cpu {

/// How the rows of both operands of one product become words. An activation row and a weight row
/// are treated alike, and each on its own, so no text can affect another.
struct RowFormat {
  const RowKernels* rows = nullptr;
  const ProductKernel* kernel = nullptr;
  std::size_t depth = 0;
  int strassen_levels = 0;  ///< The most that the elements leave room for: each costs a bit.
  bool rotated = false;

  /// For a layer's weights. Where integers are short, rotating both operands spreads their few huge
  /// channels and leaves the product as it was.
  static RowFormat for_weights(const RowKernels& rows, const ProductKernel& kernel,
                               std::size_t depth);

  bool is_float() const { return kernel->element == Element::f32; }

  /// The depth with its padding of zeros, in elements and in words.
  std::size_t padded_depth() const;
  std::size_t padded_words() const;

  /// The words that a product must run over.
  std::size_t words() const;
};

enum class Side { left, right };

/// Writes rows in an integer format. One for each thread.
class RowQuantizer {
 public:
  RowQuantizer(const RowFormat& format, Side side);

  /// Writes `padded_words()` words and gives what one unit is worth, which is NaN if the row is not
  /// finite.
  float quantize(const float* row, Word* out);

  /// For a row that is padded and rotated already, with statistics that may be upper bounds.
  float quantize(const float* row, const RowStatistics& statistics, Word* out) const;

 private:
  float scale_for(const float* row, const RowStatistics& statistics) const;

  RowFormat format_;
  Side side_;
  std::size_t count_;
  Scratch<float> staged_;
};

}  // namespace mpnet::cpu

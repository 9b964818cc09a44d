#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/product_kernel.h"
#include "base/instruction_set.h"
#include "mpnet/matrix.h"
#include "ops/training_ops.h"

namespace mpnet::cpu {

/// Floats in the widest vector of any instruction set.
inline constexpr std::size_t kWidestVector = 16;

/// `rotate` works on multiples of this many elements.
inline constexpr std::size_t kRotationGranule = 128;

/// out = activation(sums × row scale × column scale + bias)
struct FinishJob {
  const Word* sums = nullptr;
  std::size_t sums_stride = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  const float* row_scales = nullptr;
  const float* column_scales = nullptr;  ///< Null if the sums are floats.
  const float* bias = nullptr;
  Activation activation = Activation::identity;
  float* out = nullptr;
  std::size_t out_stride = 0;
  bool accumulate = false;  ///< The result is added to `out`. There is then no activation.
};

/// Rounds rows to integers, each with the greatest scale that keeps a product of two such rows
/// within an int32. A row that is not finite becomes zeros, and its unit NaN.
struct QuantizeJob {
  const float* in = nullptr;
  std::size_t in_stride = 0;
  std::size_t rows = 0;
  std::size_t count = 0;  ///< Elements in a row, a multiple of 2 × kWidestVector.
  /// If set, the rows are softmax's numerators with these sums, and need not be measured.
  const float* totals = nullptr;

  Element element = Element::i16;
  float largest = 0;
  int zero_point = 0;
  float (*scale_limit)(const float* row, std::size_t count) = nullptr;

  Word* out = nullptr;
  std::size_t out_stride = 0;
  float* units = nullptr;  ///< What 1 is worth in each row.
};

/// The same for the columns of a depth × columns matrix, in int16, which go straight into panels.
struct QuantizeColumnsJob {
  const float* in = nullptr;
  std::size_t in_stride = 0;
  std::size_t depth = 0;
  std::size_t columns = 0;
  float largest = 0;

  Word* panels = nullptr;  ///< Each is words × panel_columns.
  float* units = nullptr;  ///< The first panel's.
  std::size_t panel_columns = 0;
  std::size_t panel_stride = 0;
};

enum class Measure { product, squared_difference, absolute_difference };

/// out[q × stride + r] = the sum of the measure over the elements of query q and row r
struct CompareJob {
  Measure measure = Measure::product;
  MatrixView queries;
  MatrixView rows;
  float* out = nullptr;
  std::size_t stride = 0;
};

/// Everything but the products. Each sums in an order that depends only on the row's length.
struct RowKernels {
  void (*finish)(const FinishJob& job);

  /// row = LayerNorm(row + residual)
  void (*add_norm)(float* row, const float* residual, const LayerNorm& norm, std::size_t width);

  /// Turns scores × scale + bias into softmax's numerators, of which the greatest is 1, and gives
  /// their sum. There must be room for a whole last vector, which is filled up with zeros.
  float (*exponentiate)(float* scores, float scale, const float* bias, std::size_t count);

  /// Multiplies by a fixed orthogonal matrix that spreads each element over up to 256. `out` may be
  /// `row`.
  void (*rotate)(const float* row, std::size_t count, float* out);

  void (*quantize)(const QuantizeJob& job);

  void (*quantize_columns)(const QuantizeColumnsJob& job);

  void (*compare)(const CompareJob& job);

  // The rest are for training. An `out` may be one of the inputs.

  void (*add)(const float* a, const float* b, std::size_t count, float* out);
  float (*sum_of_squares)(const float* row, std::size_t count);

  /// Multiplies by 0 or by `scale`, with a key for this row alone.
  void (*drop)(const float* row, std::size_t count, Dropout dropout, float scale, float* out);

  /// activation(row), or with a gradient, that times the activation's slope.
  void (*activate)(const float* row, const float* gradient, std::size_t count,
                   Activation activation, float* out);

  /// Also adds to the gradients of the gain and the bias.
  void (*norm_backward)(const float* row, const LayerNorm& norm, const float* gradient,
                        std::size_t width, float* out, float* of_gain, float* of_bias);

  /// Divides softmax's numerators by their total, and turns their gradient into the scores'.
  void (*softmax_backward)(float* numerators, float total, float* gradient, std::size_t count);

  void (*adam)(const AdamStep& step, std::span<float> values, const float* gradient, float* mean,
               float* mean_square);
};

const RowKernels& row_kernels(InstructionSet isa);

}  // namespace mpnet::cpu

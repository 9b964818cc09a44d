#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/product_kernel.h"
#include "base/instruction_set.h"
#include "mpnet/matrix.h"
#include "ops/ops.h"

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

  void (*compare)(const CompareJob& job);
};

const RowKernels& row_kernels(InstructionSet isa);

}  // namespace mpnet::cpu

#pragma once

#include "ops/ops.h"

namespace mpnet {

/// Floats inside a wider matrix in main memory, read by rows or by columns.
struct Block {
  static Block of(const Tensor& x) { return {x.row(0), x.rows(), x.columns(), x.columns()}; }

  /// Rows or columns [first, first + count), of a block that is not transposed.
  Block row_range(std::size_t first, std::size_t count) const {
    return {row(first), count, columns, stride};
  }
  Block column_range(std::size_t first, std::size_t count) const {
    return {data + first, rows, count, stride};
  }
  float* row(std::size_t i) const { return data + i * stride; }

  Block transposed() const { return {data, columns, rows, stride, !by_columns}; }

  float* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;
  bool by_columns = false;  ///< A column's elements are neighbours, rather than a row's.
};

/// out = left × right + bias. In int16, each operand is scaled along the dimension that is summed.
struct Product {
  Block left;
  Block right;
  Block out;  ///< Never transposed.
  const float* bias = nullptr;
  bool accumulate = false;                      ///< It is added to what `out` holds.
  Arithmetic arithmetic = Arithmetic::float32;  ///< Or int16.
};

/// One step of AdamW, in PyTorch's terms.
struct AdamStep {
  float gradient_scale = 1;  ///< For clipping.
  float kept = 1;            ///< 1 - rate × weight decay
  float first_share = 0;     ///< 1 - beta1
  float second_share = 0;    ///< 1 - beta2
  float step_size = 0;       ///< rate / (1 - beta1^t)
  float root_scale = 1;      ///< 1 / √(1 - beta2^t)
  float epsilon = 0;
};

/// What a back end needs beside Ops to train. Weights change at every step, so they stay in
/// float32, and each product packs them as it goes. No result depends on the number of threads.
///
/// A `_backward` function takes the operation's inputs and its output's gradient, and gives its
/// input's gradient.
class TrainingOps {
 public:
  virtual ~TrainingOps() = default;

  /// Zeros, in memory that suits being read whole at every step.
  virtual Tensor allocate(std::size_t rows, std::size_t columns) const = 0;

  virtual void multiply(const Product& product) const = 0;

  /// Adds every row to `sums`.
  virtual void sum_rows(const Block& x, float* sums) const = 0;

  /// It is its own backward pass.
  virtual Tensor drop(const Tensor& x, Dropout dropout) const = 0;

  virtual Tensor activate(const Tensor& x, Activation activation) const = 0;
  virtual Tensor activate_backward(const Tensor& x, Activation activation,
                                   const Tensor& gradient) const = 0;

  /// Adds to the gradients of the gain and the bias.
  virtual Tensor layer_norm_backward(const Tensor& x, const LayerNorm& norm, const Tensor& gradient,
                                     float* of_gain, float* of_bias) const = 0;

  /// It computes the probabilities again. `of_bias`, shaped like the layer's table, is added to.
  virtual Tensor attention_backward(const Tensor& qkv, const Sequences& sequences,
                                    const SelfAttention& layer, const AttentionOptions& options,
                                    const Tensor& gradient, const Tensor& of_bias) const = 0;

  // These run on the calling thread alone.

  /// Gives -log softmax(logits)[target], and turns the logits into `scale` times its gradient.
  virtual double cross_entropy(std::span<float> logits, std::size_t target, float scale) const = 0;

  virtual double sum_of_squares(std::span<const float> values) const = 0;

  virtual void adam(const AdamStep& step, std::span<float> values, const float* gradient,
                    float* mean, float* mean_square) const = 0;
};

}  // namespace mpnet

#include <algorithm>
#include <cmath>

#include "backends/cpu/attention.h"
#include "backends/cpu/cpu_ops.h"
#include "backends/cpu/product.h"
#include "backends/cpu/rows.h"
#include "backends/cpu/weight_store.h"
#include "base/random.h"

namespace mpnet {
namespace cpu {
namespace {

// Sums over rows are made in groups of a fixed size, so that the threads do not matter.
constexpr std::size_t kSummedTogether = 32;

class CpuTrainingOps final : public TrainingOps {
 public:
  CpuTrainingOps(const KernelSet& kernels, ThreadPool& pool)
      : kernels_(kernels), rows_(*kernels.rows), pool_(pool) {}

  Tensor allocate(std::size_t rows, std::size_t columns) const override {
    return {std::reinterpret_pointer_cast<std::byte>(store_.allocate(rows * columns)), rows,
            columns, DType::f32};
  }

  void multiply(const Product& product) const override { cpu::multiply(product, kernels_, pool_); }

  void sum_rows(const Block& x, float* sums) const override {
    sum_over(x.rows, x.columns, {sums}, [&](std::size_t t, float* partial) {
      rows_.add(partial, x.row(t), x.columns, partial);
    });
  }

  Tensor drop(const Tensor& x, Dropout dropout) const override {
    return map_rows(x, pool_, [&](std::size_t t, float* out) {
      rows_.drop(x.row(t), x.columns(), {subkey(dropout.key, t), dropout.rate},
                 1 / (1 - dropout.rate), out);
    });
  }

  Tensor activate(const Tensor& x, Activation activation) const override {
    return map_rows(x, pool_, [&](std::size_t t, float* out) {
      rows_.activate(x.row(t), nullptr, x.columns(), activation, out);
    });
  }

  Tensor activate_backward(const Tensor& x, Activation activation,
                           const Tensor& gradient) const override {
    return map_rows(x, pool_, [&](std::size_t t, float* out) {
      rows_.activate(x.row(t), gradient.row(t), x.columns(), activation, out);
    });
  }

  Tensor layer_norm_backward(const Tensor& x, const LayerNorm& norm, const Tensor& gradient,
                             float* of_gain, float* of_bias) const override {
    const std::size_t width = x.columns();
    Tensor out = Tensor::temporary(x.rows(), width);
    sum_over(x.rows(), width, {of_gain, of_bias}, [&](std::size_t t, float* partial) {
      rows_.norm_backward(x.row(t), norm, gradient.row(t), width, out.row(t), partial,
                          partial + width);
    });
    return out;
  }

  Tensor attention_backward(const Tensor& qkv, const Sequences& sequences,
                            const SelfAttention& layer, const AttentionOptions& options,
                            const Tensor& gradient, const Tensor& of_bias) const override {
    return cpu::attention_backward({qkv, sequences, layer, options}, gradient, of_bias, kernels_,
                                   pool_);
  }

  double cross_entropy(std::span<float> logits, std::size_t target, float scale) const override {
    const Scratch<float> numerators(logits.size() + kWidestVector);
    std::fill_n(numerators.data(), logits.size(), 0.F);
    const float total = rows_.exponentiate(numerators.data(), 0, logits.data(), logits.size());
    // The greatest logit is the one whose numerator is 1.
    const std::size_t greatest =
        std::find(numerators.data(), numerators.data() + logits.size() - 1, 1.F) -
        numerators.data();
    const double loss = std::log(total) + (logits[greatest] - logits[target]);
    const float factor = scale / total;
    for (std::size_t i = 0; i < logits.size(); ++i) logits[i] = numerators[i] * factor;
    logits[target] -= scale;
    return loss;
  }

  double sum_of_squares(std::span<const float> values) const override {
    return rows_.sum_of_squares(values.data(), values.size());
  }

  void adam(const AdamStep& step, std::span<float> values, const float* gradient, float* mean,
            float* mean_square) const override {
    rows_.adam(step, values, gradient, mean, mean_square);
  }

 private:
  // `add` adds a row's share to the partial sums, of which there are `width` for each total.
  void sum_over(std::size_t rows, std::size_t width, std::initializer_list<float*> totals,
                FunctionRef<void(std::size_t row, float* partial)> add) const {
    const Tensor partials =
        Tensor::temporary(divide_up(rows, kSummedTogether), totals.size() * width);
    pool_.for_ranges(partials.rows(), 1, [&](std::size_t begin, std::size_t end) {
      std::fill(partials.row(begin), partials.row(end), 0.F);
      for (std::size_t t = begin * kSummedTogether; t < std::min(rows, end * kSummedTogether); ++t)
        add(t, partials.row(t / kSummedTogether));
    });
    for (std::size_t group = 0; group < partials.rows(); ++group) {
      const float* partial = partials.row(group);
      for (float* const total : totals) {
        rows_.add(total, partial, width, total);
        partial += width;
      }
    }
  }

  KernelSet kernels_;
  const RowKernels& rows_;
  ThreadPool& pool_;
  mutable WeightStore store_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<TrainingOps> make_cpu_training_ops(const cpu::KernelSet& kernels,
                                                   ThreadPool& pool) {
  return std::make_unique<cpu::CpuTrainingOps>(kernels, pool);
}

}  // namespace mpnet

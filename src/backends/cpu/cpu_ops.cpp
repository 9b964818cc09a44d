#include "backends/cpu/cpu_ops.h"

#include "backends/cpu/attention.h"
#include "backends/cpu/product.h"
#include "backends/cpu/rows.h"
#include "backends/cpu/weight_store.h"
#include "ops/host_ops.h"

namespace mpnet {
namespace cpu {
namespace {

struct CpuLinear final : PackedLinear {
  CpuLinear(const RowFormat& format, std::size_t outputs, WeightStore& store)
      : memory(store.allocate(PackedMatrix::words_needed(format, outputs))),
        matrix(format, outputs, memory.get()) {}

  std::shared_ptr<Word> memory;
  PackedMatrix matrix;
};

class CpuOps final : public HostOps {
 public:
  CpuOps(const KernelSet& kernels, ThreadPool& pool) : kernels_(kernels), pool_(pool) {}

  std::unique_ptr<PackedLinear> pack(std::span<const LinearWeights> layers,
                                     Arithmetic arithmetic) const override {
    std::size_t outputs = 0;
    for (const LinearWeights& layer : layers) outputs += layer.weight.rows();
    const auto format = RowFormat::for_weights(kernels_, arithmetic, layers[0].weight.columns());
    auto packed = std::make_unique<CpuLinear>(format, outputs, store_);

    const auto weights_of = [&](std::size_t first, std::size_t count, float* buffer) {
      for (std::size_t i = 0; i < count; ++i) {
        std::size_t output = first + i;
        auto layer = layers.begin();
        for (; output >= layer->weight.rows(); ++layer) output -= layer->weight.rows();
        layer->weight.copy_row(output, buffer + i * format.depth);
      }
      return Strided<const float>{buffer, format.depth};
    };
    pool_.for_ranges(packed->matrix.panel_count(), 1, [&](std::size_t begin, std::size_t end) {
      packed->matrix.pack_columns(begin, end, weights_of);
    });
    float* bias = packed->matrix.bias();
    for (const LinearWeights& layer : layers) {
      if (!layer.bias.empty()) layer.bias.copy_row(0, bias);
      bias += layer.weight.rows();
    }
    return packed;
  }

  Tensor embed_norm(std::span<const std::int32_t> ids, std::span<const std::int32_t> position_ids,
                    const EmbeddingTables& tables) const override {
    Tensor out = Tensor::temporary(ids.size(), tables.words.columns());
    pool_.for_ranges(ids.size(), kRowGrain, [&](std::size_t begin, std::size_t end) {
      const Scratch<float> position(out.columns());
      for (std::size_t t = begin; t < end; ++t) {
        look_up(tables, ids[t], position_ids[t], out.row(t), position.data());
        kernels_.rows->add_norm(out.row(t), position.data(), tables.norm, out.columns());
      }
    });
    return out;
  }

  Tensor linear(const Tensor& x, const PackedLinear& layer, Activation activation) const override {
    const PackedMatrix& weights = static_cast<const CpuLinear&>(layer).matrix;
    Tensor out = Tensor::temporary(x.rows(), weights.columns());
    multiply({x.row(0), x.columns()}, x.rows(), weights, {{out.row(0), out.columns()}, activation},
             pool_);
    return out;
  }

  Tensor linear_add_norm(const Tensor& x, const PackedLinear& layer, const Tensor& residual,
                         const LayerNorm& norm) const override {
    Tensor out = linear(x, layer, Activation::identity);
    for_each_row(out, pool_, [&](std::size_t t, float* row) {
      kernels_.rows->add_norm(row, residual.row(t), norm, out.columns());
    });
    return out;
  }

  Tensor layer_norm(const Tensor& x, const LayerNorm& norm) const override {
    return map_rows(x, pool_, [&](std::size_t t, float* out) {
      std::fill_n(out, x.columns(), 0.F);
      kernels_.rows->add_norm(out, x.row(t), norm, x.columns());
    });
  }

  Tensor add(const Tensor& a, const Tensor& b) const override {
    return map_rows(a, pool_, [&](std::size_t t, float* out) {
      kernels_.rows->add(a.row(t), b.row(t), a.columns(), out);
    });
  }

  Tensor attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                   const AttentionOptions& options) const override {
    return cpu::attention({qkv, sequences, layer, options}, kernels_, pool_);
  }

 private:
  KernelSet kernels_;
  ThreadPool& pool_;
  mutable WeightStore store_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Ops> make_cpu_ops(const cpu::KernelSet& kernels, ThreadPool& pool) {
  return std::make_unique<cpu::CpuOps>(kernels, pool);
}

}  // namespace mpnet

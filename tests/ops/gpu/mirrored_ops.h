#pragma once

#include "ops/ops.h"

namespace mpnet::testing {

/// A device's operations on tensors in main memory, so that the CPU's tests serve it unchanged.
class MirroredOps final : public Ops {
 public:
  explicit MirroredOps(std::unique_ptr<Ops> device) : device_(std::move(device)) {}

  Tensor upload(const Tensor& host) const override { return host; }
  void download(const Tensor& x, std::span<float> host) const override {
    std::copy_n(x.row(0), x.size(), host.data());
  }

  std::unique_ptr<PackedLinear> pack(std::span<const LinearWeights> layers,
                                     Arithmetic arithmetic) const override {
    return device_->pack(layers, arithmetic);
  }

  Tensor embed_norm(std::span<const std::int32_t> ids, std::span<const std::int32_t> position_ids,
                    const EmbeddingTables& t) const override {
    return down(device_->embed_norm(
        ids, position_ids,
        {up(t.words), up(t.positions), up(t.norm), t.zero_row, t.padding_row, up(t.types)}));
  }

  Tensor linear(const Tensor& x, const PackedLinear& layer, Activation activation) const override {
    return down(device_->linear(up(x), layer, activation));
  }

  Tensor linear_add_norm(const Tensor& x, const PackedLinear& layer, const Tensor& residual,
                         const LayerNorm& norm) const override {
    return down(device_->linear_add_norm(up(x), layer, up(residual), up(norm)));
  }

  Tensor feed_forward(const Tensor& x, const PackedLinear& first, Activation activation,
                      const PackedLinear& second, const LayerNorm& norm) const override {
    return down(device_->feed_forward(up(x), first, activation, second, up(norm)));
  }

  Tensor attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                   const AttentionOptions& options) const override {
    Tensor context =
        down(device_->attention(up(qkv), sequences, {up(layer.bias), layer.arithmetic}, options));
    if (options.probabilities != nullptr) *options.probabilities = down(*options.probabilities);
    return context;
  }

  Tensor self_attention(const Tensor& x, const PackedLinear& qkv, const Sequences& sequences,
                        const SelfAttention& layer,
                        const AttentionOptions& options) const override {
    return down(device_->self_attention(up(x), qkv, sequences, {up(layer.bias), layer.arithmetic},
                                        options));
  }

  Tensor layer_norm(const Tensor& x, const LayerNorm& norm) const override {
    return down(device_->layer_norm(up(x), up(norm)));
  }

  Tensor gather_rows(const Tensor& x, std::span<const std::size_t> rows) const override {
    return down(device_->gather_rows(up(x), rows));
  }

  Tensor pool(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
              std::size_t skip) const override {
    return down(device_->pool(up(x), sequences, modes, skip));
  }

  Tensor normalize(const Tensor& x) const override { return down(device_->normalize(up(x))); }
  Tensor add(const Tensor& a, const Tensor& b) const override {
    return down(device_->add(up(a), up(b)));
  }

 private:
  Tensor up(const Tensor& x) const { return x.columns() == 0 ? x : device_->upload(x); }
  LayerNorm up(const LayerNorm& norm) const { return {up(norm.gain), up(norm.bias), norm.epsilon}; }

  Tensor down(const Tensor& x) const {
    Tensor host = Tensor::zeros(x.rows(), x.columns());
    device_->download(x, {host.row(0), host.size()});
    return host;
  }

  std::unique_ptr<Ops> device_;
};

}  // namespace mpnet::testing

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "train/parameter_store.h"

namespace mpnet {

/// Runs a model's operations on a back end, with dropout, and records how to go back through each.
/// Every parameter must be the store's. Unlike a back end, it serves one caller at a time.
class Tape final : public Ops {
 public:
  /// What a pass holds for its gradients.
  enum class Keep {
    nothing,       ///< There will be no backward pass.
    stage_inputs,  ///< Each `repeatable` stage runs again in the backward pass.
    everything,
  };

  Tape(const Ops& ops, const TrainingOps& training, ParameterStore& store)
      : ops_(ops), training_(training), store_(store) {}

  /// Forgets the last pass. Passes with one key drop the same elements.
  void start(std::uint64_t key, Keep keep);

  /// Adds to the parameters' gradients, and lets go of the pass's activations as it goes.
  void backward(const Tensor& output, const Tensor& gradient) const { unwind(output, gradient, 0); }

  Tensor upload(const Tensor& host) const override { return host; }
  void download(const Tensor& x, std::span<float> host) const override { ops_.download(x, host); }
  std::unique_ptr<PackedLinear> pack(std::span<const LinearWeights> layers,
                                     Arithmetic arithmetic) const override;

  Tensor embed_norm(std::span<const std::int32_t> ids, std::span<const std::int32_t> position_ids,
                    const EmbeddingTables& tables) const override;
  Tensor linear(const Tensor& x, const PackedLinear& layer, Activation activation) const override;
  Tensor linear_add_norm(const Tensor& x, const PackedLinear& layer, const Tensor& residual,
                         const LayerNorm& norm) const override;
  Tensor feed_forward(const Tensor& x, const PackedLinear& up, Activation activation,
                      const PackedLinear& down, const LayerNorm& norm) const override;
  Tensor attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                   const AttentionOptions& options) const override;
  Tensor layer_norm(const Tensor& x, const LayerNorm& norm) const override;
  Tensor gather_rows(const Tensor& x, std::span<const std::size_t> rows) const override;
  Tensor pool(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
              std::size_t skip) const override;
  Tensor normalize(const Tensor& x) const override;
  Tensor add(const Tensor& a, const Tensor& b) const override;
  Tensor dropout(const Tensor& x, float rate) const override;
  Tensor repeatable(const Tensor& x,
                    const std::function<Tensor(const Tensor&)>& stage) const override;

 private:
  /// Where an activation's gradient gathers. A constant has none.
  using Slot = std::shared_ptr<Tensor>;
  using Backward = std::function<void(const Tensor& gradient)>;

  Slot slot_of(const Tensor& x) const;
  void send(const Slot& slot, const Tensor& gradient) const;
  Tensor record(Tensor output, Backward backward) const;
  /// For an operation of one activation, whose gradient `backward` gives.
  Tensor record(Tensor output, const Tensor& x,
                std::function<Tensor(const Tensor&)> backward) const;
  void unwind(const Tensor& output, const Tensor& gradient, std::size_t first_step) const;

  Dropout next_dropout(float rate) const;
  Tensor activate(const Tensor& x, Activation activation) const;
  /// `x_again` gives `x` in the backward pass.
  Tensor affine(const Tensor& x, const PackedLinear& layer, std::function<Tensor()> x_again) const;

  const Ops& ops_;
  const TrainingOps& training_;
  ParameterStore& store_;

  std::uint64_t key_ = 0;
  mutable std::uint64_t dropouts_ = 0;
  mutable Keep keep_ = Keep::nothing;
  mutable std::vector<std::pair<Slot, Backward>> steps_;
  // By owner, since the arena soon gives an activation's address to another.
  mutable std::map<std::weak_ptr<std::byte>, Slot, std::owner_less<>> slots_;
};

}  // namespace mpnet

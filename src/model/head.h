#pragma once

#include <memory>
#include <optional>
#include <string>

#include "model/checkpoint.h"
#include "model/parameters.h"

namespace mpnet {

/// The pooler or a task head. Each is some of: a dense layer, a LayerNorm, and a layer of logits.
class HeadLayers {
 public:
  /// `ops` must outlive it. Only the masked LM's logits are worth any `arithmetic` but float32.
  HeadLayers(Head head, const MPNetConfig& config, Parameters& parameters, const Ops& ops,
             Arithmetic arithmetic);

  std::size_t outputs() const { return outputs_; }

  /// The name of the tensor that is added to the logits. A pooler has none.
  const std::string& logits_bias() const { return logits_bias_; }

  /// From the vectors of the tokens that it reads, to a row of `outputs()` for each.
  Tensor forward(Tensor x) const;

 private:
  const Ops& ops_;
  std::unique_ptr<PackedLinear> dense_;
  Activation activation_ = Activation::tanh;
  std::optional<LayerNorm> norm_;
  std::unique_ptr<PackedLinear> logits_;
  std::string logits_bias_;
  std::size_t outputs_;
  float dense_dropout_ = 0;  // Of each layer's input.
  float logits_dropout_ = 0;
};

}  // namespace mpnet

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/thread_pool.h"
#include "model/config.h"
#include "model/parameters.h"
#include "ops/ops.h"

namespace mpnet {

/// Sequences of ids, end to end.
struct TokenBatch {
  void append(std::span<const std::int32_t> sequence) {
    ids.insert(ids.end(), sequence.begin(), sequence.end());
    sequences.append(sequence.size());
  }

  std::vector<std::int32_t> ids;
  Sequences sequences;

  // These may be left empty.
  std::vector<std::int32_t> position_ids;
  std::vector<std::int32_t> places;   ///< As in AttentionOptions.
  std::vector<std::uint8_t> visible;  ///< As in AttentionOptions.
};

struct ForwardOptions {
  /// Only these tokens' vectors are wanted, which spares the others most of the last layer.
  std::optional<std::span<const std::size_t>> rows{};
  /// Get the embeddings and then each layer's output, and each layer's attention.
  std::function<void(const Tensor&)> on_hidden_state{};
  std::function<void(const Tensor&)> on_attention{};
};

/// The encoder of MPNet and of XLM-RoBERTa, for any back end.
class Encoder {
 public:
  /// Loads the weights into `ops`, which must outlive it, in the arithmetic given for each layer.
  Encoder(const MPNetConfig& config, Parameters& parameters, const Ops& ops,
          FunctionRef<Arithmetic(std::size_t layer)> arithmetic_of, ThreadPool& pool);

  /// tokens × width. The ids must be in the vocabulary, and the positions within their table.
  /// On a tape, both arguments must last until the backward pass.
  Tensor forward(const TokenBatch& batch, const ForwardOptions& options = {}) const;

 private:
  struct Layer {
    std::unique_ptr<PackedLinear> qkv;
    SelfAttention attention;
    std::unique_ptr<PackedLinear> attention_output;
    LayerNorm attention_norm;
    std::unique_ptr<PackedLinear> up;
    std::unique_ptr<PackedLinear> down;
    LayerNorm output_norm;
  };

  Tensor run_layers(Tensor x, const TokenBatch& batch, const ForwardOptions& options) const;
  Tensor run_layer(const Layer& layer, Tensor x, const TokenBatch& batch,
                   const ForwardOptions& options) const;

  const Ops& ops_;
  std::uint64_t serial_number_;
  Activation activation_;
  float dropout_;
  EmbeddingTables embeddings_;
  std::vector<Layer> layers_;
};

}  // namespace mpnet

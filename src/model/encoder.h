#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/thread_pool.h"
#include "io/safetensors.h"
#include "model/config.h"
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
};

/// MPNet's encoder, for any back end.
class Encoder {
 public:
  /// Loads the weights into `ops`, which must outlive it, in the arithmetic given for each layer.
  Encoder(const EncoderConfig& config, const Safetensors& weights, const Ops& ops,
          FunctionRef<Arithmetic(std::size_t layer)> arithmetic_of, ThreadPool& pool);

  /// tokens × width. The ids must be in the vocabulary, and the lengths within the position table.
  Tensor forward(const TokenBatch& batch) const;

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

  const Ops& ops_;
  Activation activation_;
  EmbeddingTables embeddings_;
  std::vector<Layer> layers_;
};

}  // namespace mpnet

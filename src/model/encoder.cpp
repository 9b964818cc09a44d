#include "model/encoder.h"

#include "model/parameters.h"
#include "model/relative_bias.h"

namespace mpnet {
namespace {

// Positions count the tokens that are not padding, so even a typed <pad> shifts those after it.
std::vector<std::int32_t> position_ids(const TokenBatch& batch) {
  constexpr std::int32_t kPad = EncoderConfig::kPadId;
  std::vector<std::int32_t> positions(batch.ids.size());
  for (std::size_t s = 0; s < batch.sequences.count(); ++s) {
    std::int32_t last = kPad;
    for (std::size_t t = batch.sequences.first_row(s); t < batch.sequences.first_row(s + 1); ++t) {
      positions[t] = batch.ids[t] == kPad ? kPad : ++last;
    }
  }
  return positions;
}

}  // namespace

Encoder::Encoder(const EncoderConfig& config, const Safetensors& weights, const Ops& ops,
                 FunctionRef<Arithmetic(std::size_t)> arithmetic_of, ThreadPool& pool)
    : ops_(ops), activation_(config.activation), layers_(config.layers) {
  // A checkpoint with a head keeps the encoder under a prefix.
  const bool prefixed = weights.contains("mpnet.embeddings.word_embeddings.weight");
  const ParameterLoader root(weights, ops, prefixed ? "mpnet." : "");
  const std::size_t width = config.width;
  const std::size_t inner = config.feed_forward_width;

  const ParameterLoader tables = root.within("embeddings");
  embeddings_ = {tables.embedding_table("word_embeddings", config.vocabulary, width),
                 tables.embedding_table("position_embeddings", config.positions, width),
                 tables.layer_norm("LayerNorm", width, config.epsilon)};
  const Tensor bias = ops.upload(
      bias_by_offset(root.weight("encoder.relative_attention_bias", kBuckets, config.heads),
                     config.longest_sequence()));

  pool.for_each_task(layers_.size(), [&](std::size_t i) {
    const ParameterLoader load = root.within("encoder.layer." + std::to_string(i));
    const Arithmetic type = arithmetic_of(i);
    layers_[i] = {
        .qkv = load.within("attention.attn").linear({"q", "k", "v"}, {width, width}, type),
        .attention = {bias, type},
        .attention_output = load.linear({"attention.attn.o"}, {width, width}, type),
        .attention_norm = load.layer_norm("attention.LayerNorm", width, config.epsilon),
        .up = load.linear({"intermediate.dense"}, {width, inner}, type),
        .down = load.linear({"output.dense"}, {inner, width}, type),
        .output_norm = load.layer_norm("output.LayerNorm", width, config.epsilon)};
  });
}

Tensor Encoder::forward(const TokenBatch& batch) const {
  Tensor x = ops_.embed_norm(batch.ids, position_ids(batch), embeddings_);
  for (const Layer& layer : layers_) {
    const Tensor context = ops_.attention(ops_.linear(x, *layer.qkv, Activation::identity),
                                          batch.sequences, layer.attention);
    x = ops_.linear_add_norm(context, *layer.attention_output, x, layer.attention_norm);
    x = ops_.feed_forward(x, *layer.up, activation_, *layer.down, layer.output_norm);
  }
  return x;
}

}  // namespace mpnet

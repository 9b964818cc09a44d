#include "model/encoder.h"

#include <algorithm>

#include "base/position_ids.h"
#include "model/relative_bias.h"

namespace mpnet {
namespace {

EmbeddingTables load_tables(const MPNetConfig& config, const ParameterLoader& load,
                            const Ops& ops) {
  const std::size_t width = config.hidden_size;
  Tensor positions = load.table("position_embeddings", config.max_position_embeddings, width);
  if (!family_of(config).relative_bias) {
    // Every token is of type 0, so that row joins each position's.
    const Tensor types =
        load.weight("token_type_embeddings", config.type_vocab_size, width).to_float();
    positions = positions.to_float();
    for (std::size_t p = 0; p < positions.rows(); ++p) {
      std::transform(types.row(0), types.row(1), positions.row(p), positions.row(p), std::plus{});
    }
  }
  return {.words = ops.upload(load.table("word_embeddings", config.vocab_size, width)),
          .positions = ops.upload(positions),
          .norm = load.layer_norm("LayerNorm", width, config.layer_norm_eps),
          .zero_row = config.follows_paddlenlp ? padding_id(config) : -1};
}

Tensor load_bias(const MPNetConfig& config, const ParameterLoader& load) {
  const std::size_t heads = config.num_attention_heads;
  return bias_by_offset(family_of(config).relative_bias
                            ? load.weight("encoder.relative_attention_bias", kBuckets, heads)
                            : Tensor::zeros(kBuckets, heads),
                        longest_sequence(config));
}

}  // namespace

Encoder::Encoder(const MPNetConfig& config, Parameters& parameters, const Ops& ops,
                 FunctionRef<Arithmetic(std::size_t)> arithmetic_of, ThreadPool& pool)
    : ops_(ops),
      activation_(activation_of(config)),
      padding_id_(padding_id(config)),
      layers_(config.num_hidden_layers) {
  const ParameterLoader root(parameters, ops);
  const Family& names = family_of(config);
  const std::size_t width = config.hidden_size;
  const std::size_t inner = config.intermediate_size;
  const Tensor bias = ops.upload(load_bias(config, root));

  pool.for_each_task(1 + layers_.size(), [&](std::size_t task) {
    if (task == 0) return void(embeddings_ = load_tables(config, root.within("embeddings"), ops));
    const std::size_t i = task - 1;
    const ParameterLoader load = root.within("encoder.layer." + std::to_string(i));
    const Arithmetic type = arithmetic_of(i);
    layers_[i] = {
        .qkv = load.linear({names.query, names.key, names.value}, {width, width}, type),
        .attention = {bias, type},
        .attention_output = load.linear({names.attention_output}, {width, width}, type),
        .attention_norm = load.layer_norm(names.attention_norm, width, config.layer_norm_eps),
        .up = load.linear({"intermediate.dense"}, {width, inner}, type),
        .down = load.linear({"output.dense"}, {inner, width}, type),
        .output_norm = load.layer_norm("output.LayerNorm", width, config.layer_norm_eps)};
  });
}

Tensor Encoder::forward(const TokenBatch& batch, const ForwardOptions& options) const {
  std::vector<std::int32_t> positions = batch.position_ids;
  for (std::size_t s = 0; batch.position_ids.empty() && s < batch.sequences.count(); ++s) {
    append_position_ids(
        std::span(batch.ids).subspan(batch.sequences.first_row(s), batch.sequences.length(s)),
        padding_id_, positions);
  }
  const auto wanted = [&](const Tensor& x) {
    return options.rows ? ops_.gather_rows(x, *options.rows) : x;
  };
  Tensor probabilities;
  const AttentionOptions attention{batch.places, batch.visible,
                                   options.on_attention ? &probabilities : nullptr};

  Tensor x = ops_.embed_norm(batch.ids, positions, embeddings_);
  if (options.on_hidden_state) options.on_hidden_state(x);
  for (const Layer& layer : layers_) {
    Tensor context = ops_.attention(ops_.linear(x, *layer.qkv, Activation::identity),
                                    batch.sequences, layer.attention, attention);
    if (&layer == &layers_.back()) {
      context = wanted(context);
      x = wanted(x);
    }
    x = ops_.linear_add_norm(context, *layer.attention_output, x, layer.attention_norm);
    x = ops_.feed_forward(x, *layer.up, activation_, *layer.down, layer.output_norm);
    if (options.on_attention) options.on_attention(probabilities);
    if (options.on_hidden_state) options.on_hidden_state(x);
  }
  return layers_.empty() ? wanted(x) : x;
}

}  // namespace mpnet

#include "model/encoder.h"

#include <algorithm>
#include <atomic>

#include "base/position_ids.h"
#include "model/relative_bias.h"

namespace mpnet {
namespace {

std::atomic<std::uint64_t> encoders_made = 0;

EmbeddingTables load_tables(const MPNetConfig& config, const ParameterLoader& load,
                            const Ops& ops) {
  const std::size_t width = config.hidden_size;
  return {.words = ops.upload(load.table("word_embeddings", config.vocab_size, width)),
          .positions =
              ops.upload(load.table("position_embeddings", config.max_position_embeddings, width)),
          .norm = load.layer_norm("LayerNorm", width, config.layer_norm_eps),
          .zero_row = config.follows_paddlenlp ? padding_id(config) : -1,
          .padding_row = padding_id(config),
          .types = family_of(config).relative_bias
                       ? Tensor()
                       : ops.upload(
                             load.weight("token_type_embeddings", config.type_vocab_size, width))};
}

SelfAttention load_attention(const MPNetConfig& config, const ParameterLoader& load,
                             const Ops& ops) {
  const std::size_t heads = config.num_attention_heads;
  const Tensor buckets = family_of(config).relative_bias
                             ? load.weight("encoder.relative_attention_bias", kBuckets, heads)
                             : Tensor();
  return {
      .bias = ops.upload(bias_by_offset(buckets.empty() ? Tensor::zeros(kBuckets, heads) : buckets,
                                        longest_sequence(config))),
      .bias_by_bucket = buckets,
      .dropout = static_cast<float>(config.attention_probs_dropout_prob)};
}

}  // namespace

Encoder::Encoder(const MPNetConfig& config, Parameters& parameters, const Ops& ops,
                 FunctionRef<Arithmetic(std::size_t)> arithmetic_of, ThreadPool& pool)
    : ops_(ops),
      serial_number_(++encoders_made),
      activation_(activation_of(config)),
      dropout_(static_cast<float>(config.hidden_dropout_prob)),
      layers_(config.num_hidden_layers) {
  const ParameterLoader root(parameters, ops);
  const Family& names = family_of(config);
  const std::size_t width = config.hidden_size;
  const std::size_t inner = config.intermediate_size;
  const SelfAttention attention = load_attention(config, root, ops);

  pool.for_each_task(1 + layers_.size(), [&](std::size_t task) {
    if (task == 0) return void(embeddings_ = load_tables(config, root.within("embeddings"), ops));
    const std::size_t i = task - 1;
    const ParameterLoader load = root.within("encoder.layer." + std::to_string(i));
    const Arithmetic type = arithmetic_of(i);
    const auto load_norm = [&](std::string_view name) {
      LayerNorm norm = load.layer_norm(name, width, config.layer_norm_eps);
      norm.dropout = dropout_;
      return norm;
    };
    layers_[i] = {.qkv = load.linear({names.query, names.key, names.value}, {width, width}, type),
                  .attention = attention,
                  .attention_output = load.linear({names.attention_output}, {width, width}, type),
                  .attention_norm = load_norm(names.attention_norm),
                  .up = load.linear({"intermediate.dense"}, {width, inner}, type),
                  .down = load.linear({"output.dense"}, {inner, width}, type),
                  .output_norm = load_norm("output.LayerNorm")};
    layers_[i].attention.arithmetic = type;
  });
}

Tensor Encoder::forward(const TokenBatch& batch, const ForwardOptions& options) const {
  std::vector<std::int32_t> positions = batch.position_ids;
  for (std::size_t s = 0; batch.position_ids.empty() && s < batch.sequences.count(); ++s) {
    append_position_ids(
        std::span(batch.ids).subspan(batch.sequences.first_row(s), batch.sequences.length(s)),
        embeddings_.padding_row, positions);
  }
  const Tensor x = ops_.dropout(ops_.embed_norm(batch.ids, positions, embeddings_), dropout_);
  if (options.on_hidden_state) options.on_hidden_state(x);
  const auto layers = [&](const Tensor& input) { return run_layers(input, batch, options); };
  const bool first_only = options.rows && options.rows->size() == 1 && options.rows->front() == 0;
  const bool plain_query = batch.sequences.count() == 1 && batch.places.empty() &&
                           batch.visible.empty() && !options.on_hidden_state &&
                           !options.on_attention && (first_only || !options.rows);
  if (!plain_query) return layers(x);
  return ops_.replayable(serial_number_ << 32 | x.rows() << 1 | (first_only ? 1 : 0), x, layers);
}

Tensor Encoder::run_layers(Tensor x, const TokenBatch& batch, const ForwardOptions& options) const {
  for (const Layer& layer : layers_) {
    x = ops_.repeatable(x, [this, &layer, &batch, &options](const Tensor& input) {
      return run_layer(layer, input, batch, options);
    });
    if (options.on_hidden_state) options.on_hidden_state(x);
  }
  return layers_.empty() && options.rows ? ops_.gather_rows(x, *options.rows) : x;
}

Tensor Encoder::run_layer(const Layer& layer, Tensor x, const TokenBatch& batch,
                          const ForwardOptions& options) const {
  Tensor probabilities;
  Tensor context = ops_.self_attention(
      x, *layer.qkv, batch.sequences, layer.attention,
      {batch.places, batch.visible, options.on_attention ? &probabilities : nullptr});
  if (options.on_attention) options.on_attention(probabilities);
  if (options.rows && &layer == &layers_.back()) {
    context = ops_.gather_rows(context, *options.rows);
    x = ops_.gather_rows(x, *options.rows);
  }
  x = ops_.linear_add_norm(context, *layer.attention_output, x, layer.attention_norm);
  return ops_.feed_forward(x, *layer.up, activation_, *layer.down, layer.output_norm);
}

}  // namespace mpnet

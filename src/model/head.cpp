#include "model/head.h"

namespace mpnet {

HeadLayers::HeadLayers(Head head, const MPNetConfig& config, Parameters& parameters, const Ops& ops,
                       Arithmetic arithmetic)
    : ops_(ops), outputs_(config.hidden_size) {
  const ParameterLoader load(parameters, ops);
  const std::size_t width = config.hidden_size;
  const auto add_dense = [&](std::string_view name) {
    dense_ = load.linear({name}, {width, width}, Arithmetic::float32);
  };
  const auto add_logits = [&](std::string_view name, std::size_t count,
                              Arithmetic type = Arithmetic::float32) {
    logits_ = load.linear({name}, {width, outputs_ = count}, type);
    logits_bias_ = std::string(name) + ".bias";
  };
  const auto dropout =
      static_cast<float>(config.classifier_dropout.value_or(config.hidden_dropout_prob));

  switch (head) {
    case Head::none:
      break;
    case Head::pooler:
      add_dense("pooler.dense");
      break;
    case Head::sequence:
      add_dense("classifier.dense");
      add_logits("classifier.out_proj", config.num_labels);
      dense_dropout_ = logits_dropout_ = dropout;
      break;
    case Head::choice:
      add_dense("pooler.dense");
      add_logits("classifier", 1);
      logits_dropout_ = dropout;
      break;
    case Head::token:
      add_logits("classifier", config.num_labels);
      logits_dropout_ = dropout;
      break;
    case Head::answer:
      add_logits("qa_outputs", 2);
      break;
    case Head::masked_lm:
      add_dense("lm_head.dense");
      activation_ = config.follows_paddlenlp ? activation_of(config) : Activation::gelu;
      norm_ = load.layer_norm("lm_head.layer_norm", width, config.layer_norm_eps);
      outputs_ = config.vocab_size;
      if (config.tie_word_embeddings) {
        logits_ = load.tied_linear("embeddings.word_embeddings", "lm_head", {width, outputs_},
                                   arithmetic);
        logits_bias_ = "lm_head.bias";
      } else {
        add_logits("lm_head.decoder", outputs_, arithmetic);
        load.bias("lm_head", outputs_);  // Unused, but transformers expects it to be saved.
      }
      break;
  }
}

Tensor HeadLayers::forward(Tensor x) const {
  if (dense_) x = ops_.linear(ops_.dropout(x, dense_dropout_), *dense_, activation_);
  if (norm_) x = ops_.layer_norm(x, *norm_);
  return logits_ ? ops_.linear(ops_.dropout(x, logits_dropout_), *logits_, Activation::identity)
                 : x;
}

}  // namespace mpnet

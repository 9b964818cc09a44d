#include "model/checkpoint.h"

#include <algorithm>

namespace mpnet {
namespace {

constexpr Names<Head, 7> kClassSuffixes{{{"ForMaskedLM", Head::masked_lm},
                                         {"ForSequenceClassification", Head::sequence},
                                         {"ForQuestionAnswering", Head::answer},
                                         {"ForTokenClassification", Head::token},
                                         {"ForMultipleChoice", Head::choice},
                                         {"Model", Head::pooler},
                                         {"Model", Head::none}}};

// PaddleNLP's parts of a name, and transformers'. The first that matches applies.
constexpr std::pair<std::string_view, std::string_view> kPaddleNames[] = {
    {".attention.layer_norm.", ".attention.LayerNorm."},
    {".attention.", ".attention.attn."},
    {".ffn.", ".intermediate.dense."},
    {".ffn_output.", ".output.dense."},
    {"embeddings.layer_norm.", "embeddings.LayerNorm."},
    {"lm_head.layer_norm.", "lm_head.layer_norm."},
    {".layer_norm.", ".output.LayerNorm."},
    {"lm_head.decoder_bias", "lm_head.bias"},
    {"lm_head.decoder_weight", "lm_head.decoder.weight"}};

void alias(StoredTensors& tensors, const std::string& name, const std::string& of) {
  if (const auto found = tensors.find(of); found != tensors.end())
    tensors.emplace(name, found->second);
}

// Paddle keeps a linear layer as inputs × outputs. Its tables are the same way round as ours.
void transpose_if_linear(const std::string& name, StoredTensor& tensor) {
  if (tensor.shape.size() != 2 || name.ends_with("embeddings.weight") ||
      name.ends_with("attention_bias.weight") || name.ends_with("decoder_weight"))
    return;
  if (tensor.strides.empty()) tensor.strides = {tensor.shape[1], 1};
  std::ranges::reverse(tensor.shape);
  std::ranges::reverse(tensor.strides);
}

StoredTensors from_paddle(const StoredTensors& original, const MPNetConfig& config) {
  StoredTensors tensors;
  for (const auto& entry : original) {
    std::string name = entry.first;
    for (const auto& [theirs, ours] : kPaddleNames) {
      const std::size_t at = name.find(theirs);
      if (at == std::string::npos) continue;
      name.replace(at, theirs.size(), ours);
      break;
    }
    transpose_if_linear(entry.first, tensors[name] = entry.second);
  }
  // Its sequence head is the same function as transformers', on the pooler's layer.
  const bool other_head = declares(config, Head::token) || declares(config, Head::choice);
  for (const std::string part : {".weight", ".bias"}) {
    if (other_head || !tensors.contains("classifier" + part)) continue;
    alias(tensors, "classifier.dense" + part, "pooler.dense" + part);
    alias(tensors, "classifier.out_proj" + part, "classifier" + part);
  }
  return tensors;
}

}  // namespace

bool declares(const MPNetConfig& config, Head head) {
  return std::ranges::any_of(config.architectures, [&](const std::string& name) {
    return name.ends_with(name_of(kClassSuffixes, head));
  });
}

std::string class_name(const MPNetConfig& config, Head head) {
  return fmt::format("{}{}", family_of(config).class_prefix, name_of(kClassSuffixes, head));
}

Checkpoint Checkpoint::from(const Json& config_file, const Weights& weights) {
  const bool paddle = weights.contains("embeddings.layer_norm.weight") ||
                      weights.contains("mpnet.embeddings.layer_norm.weight");
  MPNetConfig config = read_config(config_file, paddle);
  const std::string_view body = family_of(config).body;
  StoredTensors tensors;
  for (const auto& [name, tensor] : weights.stored()) {
    tensors.emplace(name.substr(name.starts_with(body) ? body.size() : 0), tensor);
  }
  if (paddle) {
    tensors = from_paddle(tensors, config);
    config.tie_word_embeddings = true;  // It ties them whatever the file says.
  }
  // Tied tensors are saved under either name.
  alias(tensors, "lm_head.bias", "lm_head.decoder.bias");
  alias(tensors, "lm_head.decoder.bias", "lm_head.bias");
  if (config.tie_word_embeddings)
    alias(tensors, "embeddings.word_embeddings.weight", "lm_head.decoder.weight");
  return {std::move(config), Weights(weights.source(), std::move(tensors))};
}

bool Checkpoint::has(Head head) const {
  const auto classifier_is = [&](Head other) {
    return weights.contains("classifier.weight") &&
           (declares(config, head) ||
            !(declares(config, other) || declares(config, Head::sequence)));
  };
  switch (head) {
    case Head::pooler:
      return weights.contains("pooler.dense.weight");
    case Head::masked_lm:
      return weights.contains("lm_head.dense.weight");
    case Head::sequence:
      return weights.contains("classifier.out_proj.weight");
    case Head::choice:
      return classifier_is(Head::token) && has(Head::pooler) &&
             weights.stored().at("classifier.weight").shape == Shape{1, config.hidden_size};
    case Head::token:
      return classifier_is(Head::choice) && (declares(config, head) || !has(Head::choice));
    case Head::answer:
      return weights.contains("qa_outputs.weight");
    case Head::none:
      break;
  }
  return true;
}

Head Checkpoint::best_head() const {
  return std::ranges::find_if(kClassSuffixes, [&](const auto& entry) { return has(entry.second); })
      ->second;
}

}  // namespace mpnet

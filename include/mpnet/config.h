#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/settings.h"

namespace mpnet {

enum class ProblemType { regression, single_label_classification, multi_label_classification };

ProblemType parse_problem_type(std::string_view name);
std::string_view to_string(ProblemType type);

/// A model's config.json, under transformers' names and with PaddleNLP's defaults. A field that a
/// file leaves out gets the default of the library that wrote the file.
struct MPNetConfig {
  /// `model` is a folder or a hub id. The weights are neither read nor downloaded.
  static MPNetConfig from_pretrained(std::string_view model = kDefaultModel,
                                     const Settings& settings = {});
  static MPNetConfig from_json_file(const std::filesystem::path& path);
  static MPNetConfig from_json(std::string_view text);

  std::string to_json() const;

  /// Throws InputError, naming the field, for anything that could not be run faithfully.
  void validate() const;

  /// The name of a class: `id2label`'s, or else LABEL_0, LABEL_1 and so on.
  std::string label(std::size_t id) const;
  std::vector<std::string> labels() const;

  bool operator==(const MPNetConfig&) const = default;

  std::string model_type = "mpnet";  ///< Or "xlm-roberta".
  std::size_t vocab_size = 30527;
  std::size_t hidden_size = 768;
  std::size_t num_hidden_layers = 12;
  std::size_t num_attention_heads = 12;
  std::size_t intermediate_size = 3072;
  std::string hidden_act = "gelu";  ///< Or "gelu_new", "relu", "silu".
  double hidden_dropout_prob = 0.1;
  double attention_probs_dropout_prob = 0.1;
  std::size_t max_position_embeddings = 514;
  double initializer_range = 0.02;
  double layer_norm_eps = 1e-5;
  std::size_t relative_attention_num_buckets = 32;
  std::size_t type_vocab_size = 1;  ///< XLM-RoBERTa only.
  std::size_t pad_token_id = 1;
  std::size_t bos_token_id = 0;
  std::size_t eos_token_id = 2;

  std::size_t num_labels = 2;           ///< PaddleNLP's `num_classes`.
  std::vector<std::string> id2label{};  ///< Empty, or `num_labels` names.
  std::optional<ProblemType> problem_type{};
  std::optional<double> classifier_dropout{};  ///< Unset means `hidden_dropout_prob`.
  bool tie_word_embeddings = true;
  std::vector<std::string> architectures{};

  /// Set for PaddleNLP's checkpoints. Unlike transformers it honours `pad_token_id`, embeds that
  /// token as zeros, uses `hidden_act` in the masked LM head too, and divides that head's loss by
  /// every position.
  bool follows_paddlenlp = false;

  std::string other_fields = "{}";  ///< A file's remaining fields as JSON, kept for saving.
};

}  // namespace mpnet

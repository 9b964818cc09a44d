#include "model/config.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/bounds.h"
#include "base/names.h"
#include "model/relative_bias.h"

namespace mpnet {
namespace {

// The integer products cannot overflow up to this depth.
constexpr std::size_t kLargestSize = 400'000;
constexpr std::size_t kLargestVocabulary = 1 << 24;

constexpr Family kMpnet{"MPNet",
                        "mpnet.",
                        "attention.attn.q",
                        "attention.attn.k",
                        "attention.attn.v",
                        "attention.attn.o",
                        "attention.LayerNorm",
                        true};
constexpr Family kXlmRoberta{"XLMRoberta",
                             "roberta.",
                             "attention.self.query",
                             "attention.self.key",
                             "attention.self.value",
                             "attention.output.dense",
                             "attention.output.LayerNorm",
                             false};
constexpr Names<const Family*, 2> kFamilies{{{"mpnet", &kMpnet}, {"xlm-roberta", &kXlmRoberta}}};

constexpr Names<Activation, 6> kActivations{{{"gelu", Activation::gelu},
                                             {"gelu_new", Activation::gelu_tanh},
                                             {"gelu_pytorch_tanh", Activation::gelu_tanh},
                                             {"relu", Activation::relu},
                                             {"silu", Activation::silu},
                                             {"swish", Activation::silu}}};

constexpr Names<ProblemType, 3> kProblemTypes{
    {{"regression", ProblemType::regression},
     {"single_label_classification", ProblemType::single_label_classification},
     {"multi_label_classification", ProblemType::multi_label_classification}}};

// Visits the fields that are one value of the same name in the file, numbers with their range.
template <class Config, class Visit>
void for_each_plain_field(Config& config, const Visit& visit) {
  visit("model_type", config.model_type);
  visit("vocab_size", config.vocab_size, 1, kLargestVocabulary);
  visit("hidden_size", config.hidden_size, 1, kLargestSize);
  visit("num_hidden_layers", config.num_hidden_layers, 0, 1000);
  visit("num_attention_heads", config.num_attention_heads, 1, kLargestSize);
  visit("intermediate_size", config.intermediate_size, 1, kLargestSize);
  visit("hidden_act", config.hidden_act);
  visit("hidden_dropout_prob", config.hidden_dropout_prob, 0, 1);
  visit("attention_probs_dropout_prob", config.attention_probs_dropout_prob, 0, 1);
  visit("max_position_embeddings", config.max_position_embeddings, 4, kLargestSize);
  visit("initializer_range", config.initializer_range, 0, 100);
  visit("layer_norm_eps", config.layer_norm_eps, 0, 1);
  visit("pad_token_id", config.pad_token_id, 0, kLargestVocabulary);
  visit("bos_token_id", config.bos_token_id, 0, kLargestVocabulary);
  visit("eos_token_id", config.eos_token_id, 0, kLargestVocabulary);
  visit("tie_word_embeddings", config.tie_word_embeddings);
  if (config.model_type == "mpnet") {
    visit("relative_attention_num_buckets", config.relative_attention_num_buckets);
  } else {
    visit("type_vocab_size", config.type_vocab_size, 1, kLargestSize);
  }
}

void read_labels(const Json& file, MPNetConfig& config) {
  const std::vector<Json> names = file["id2label"].items();
  config.num_labels =
      names.empty() ? file["num_labels"].value_or(file["num_classes"].value_or(config.num_labels))
                    : names.size();
  std::vector<std::optional<std::string>> labels(names.size());
  for (const Json& name : names) {
    std::size_t id = labels.size();
    const char* const end = name.key().data() + name.key().size();
    if (std::from_chars(name.key().data(), end, id).ptr != end || id >= labels.size() ||
        labels[id]) {
      file["id2label"].reject(fmt::format("an object with the keys 0 to {}", labels.size() - 1));
    }
    labels[id] = name.is_string() ? name.as<std::string>() : fmt::to_string(name.as<double>());
  }
  bool named = false;
  for (std::size_t id = 0; id < labels.size(); ++id) named |= labels[id] != config.label(id);
  for (std::size_t id = 0; named && id < labels.size(); ++id)
    config.id2label.push_back(labels[id].value_or(""));
}

void refuse_other_models(const Json& file) {
  value_named<ModelError>(kFamilies, file["model_type"].as<std::string>(),
                          file["model_type"].where());
  if (file["is_decoder"].value_or(false)) file["is_decoder"].reject("false");
  if (const Json type = file["position_embedding_type"];
      type.value_or<std::string>("absolute") != "absolute") {
    type.reject("\"absolute\"");
  }
}

}  // namespace

bool says_paddle(const Json& file) {
  return file.has("paddlenlp_version") || file["follows_paddlenlp"].value_or(false);
}

MPNetConfig read_config(const Json& file, bool written_by_paddle) {
  refuse_other_models(file);
  MPNetConfig config;
  config.follows_paddlenlp = written_by_paddle || says_paddle(file);
  if (!config.follows_paddlenlp) {
    config.max_position_embeddings = 512;
    config.layer_norm_eps = 1e-12;
  }
  if (file["model_type"].as<std::string>() == "xlm-roberta") {
    config.vocab_size = 30522;
    config.type_vocab_size = 2;
  }

  // Besides the fields below, those that describe one library's files.
  std::vector<std::string_view> known{"id2label",          "label2id",
                                      "num_labels",        "num_classes",
                                      "problem_type",      "classifier_dropout",
                                      "architectures",     "follows_paddlenlp",
                                      "paddlenlp_version", "transformers_version",
                                      "_name_or_path"};
  for_each_plain_field(config, [&](std::string_view name, auto& value, auto... /*range*/) {
    value = file[name].value_or(value);
    known.push_back(name);
  });
  read_labels(file, config);
  if (const Json type = file["problem_type"]) {
    config.problem_type =
        value_named<ModelError>(kProblemTypes, type.as<std::string>(), type.where());
  }
  config.classifier_dropout = file["classifier_dropout"].optional<double>();
  for (const Json& name : file["architectures"].items())
    config.architectures.push_back(name.as<std::string>());
  config.other_fields = file.without(known);

  try {
    config.validate();
  } catch (const InputError& error) {
    fail<ModelError>("{}: {}", file.where(), error.what());
  }
  return config;
}

MPNetConfig MPNetConfig::from_json_file(const std::filesystem::path& path) {
  return read_config(Json::read(path));
}

MPNetConfig MPNetConfig::from_json(std::string_view text) {
  return read_config(Json::parse(text, "the configuration"));
}

ProblemType parse_problem_type(std::string_view name) {
  return value_named<InputError>(kProblemTypes, name, "the problem type");
}

std::string_view to_string(ProblemType type) { return name_of(kProblemTypes, type); }

void MPNetConfig::validate() const {
  value_named<InputError>(kFamilies, model_type, "'model_type'");
  value_named<InputError>(kActivations, hidden_act, "'hidden_act'");
  for_each_plain_field(*this, [](std::string_view name, const auto& value, auto... range) {
    if constexpr (sizeof...(range) > 0) require_within(fmt::format("'{}'", name), value, range...);
  });
  require_within("'num_labels'", num_labels, 1, kLargestVocabulary);
  require_within("'classifier_dropout'", classifier_dropout, 0, 1);
  if (hidden_size % num_attention_heads != 0) {
    fail<InputError>("'num_attention_heads' is {}, but should be a divisor of the hidden size, {}",
                     num_attention_heads, hidden_size);
  }
  if (relative_attention_num_buckets != kBuckets) {
    fail<InputError>(
        "'relative_attention_num_buckets' is {}, but should be 32, since transformers and "
        "PaddleNLP bucket by 32 whatever the table's size",
        relative_attention_num_buckets);
  }
  require_within("'pad_token_id'", static_cast<std::size_t>(padding_id(*this)), 0,
                 max_position_embeddings - 3);
  if (!id2label.empty() && id2label.size() != num_labels) {
    fail<InputError>("'id2label' has {} names, but 'num_labels' is {}", id2label.size(),
                     num_labels);
  }
  if (!nlohmann::json::parse(other_fields, nullptr, false).is_object())
    fail<InputError>("'other_fields' is not a JSON object");
}

std::string MPNetConfig::label(std::size_t id) const {
  return id < id2label.size() ? id2label[id] : fmt::format("LABEL_{}", id);
}

std::vector<std::string> MPNetConfig::labels() const {
  std::vector<std::string> names(num_labels);
  for (std::size_t id = 0; id < num_labels; ++id) names[id] = label(id);
  return names;
}

std::string MPNetConfig::to_json() const {
  validate();
  nlohmann::ordered_json file;
  if (!architectures.empty()) file["architectures"] = architectures;
  for_each_plain_field(
      *this, [&](const char* name, const auto& value, auto... /*range*/) { file[name] = value; });
  if (problem_type) file["problem_type"] = name_of(kProblemTypes, *problem_type);
  if (classifier_dropout) file["classifier_dropout"] = *classifier_dropout;
  if (follows_paddlenlp) file["follows_paddlenlp"] = true;
  if (num_labels != 2 || !id2label.empty()) {
    nlohmann::json names;
    nlohmann::json ids;
    for (std::size_t id = 0; id < num_labels; ++id) {
      names[std::to_string(id)] = label(id);
      ids[label(id)] = id;
    }
    file["id2label"] = names;
    file["label2id"] = ids;
  }
  const auto others = nlohmann::ordered_json::parse(other_fields);
  for (const auto& other : others.items()) {
    if (!file.contains(other.key())) file[other.key()] = other.value();
  }
  return file.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

const Family& family_of(const MPNetConfig& config) {
  return *value_named<InputError>(kFamilies, config.model_type, "'model_type'");
}

Activation activation_of(const MPNetConfig& config) {
  return value_named<InputError>(kActivations, config.hidden_act, "'hidden_act'");
}

// transformers' MPNet pads with id 1 whatever the file says.
std::int32_t padding_id(const MPNetConfig& config) {
  const bool fixed = config.model_type == "mpnet" && !config.follows_paddlenlp;
  return fixed ? 1 : static_cast<std::int32_t>(config.pad_token_id);
}

}  // namespace mpnet

#include "arguments.h"

namespace mpnet::python {
namespace {

using Labels = std::map<std::size_t, std::string>;

Labels id2label(const MPNetConfig& config) {
  config.validate();
  Labels labels;
  for (std::size_t id = 0; id < config.num_labels; ++id) labels[id] = config.label(id);
  return labels;
}

void set_id2label(MPNetConfig& config, const Labels& labels) {
  if (labels.empty() || labels.rbegin()->first != labels.size() - 1)
    throw InputError("id2label must have a name for each number from 0 to its last");
  config.num_labels = labels.size();
  config.id2label.clear();
  for (const auto& label : labels) config.id2label.push_back(label.second);
}

std::optional<std::string_view> problem_type(const MPNetConfig& config) {
  return config.problem_type ? std::optional(to_string(*config.problem_type)) : std::nullopt;
}

void set_problem_type(MPNetConfig& config, std::optional<std::string_view> name) {
  config.problem_type = name ? std::optional(parse_problem_type(*name)) : std::nullopt;
}

}  // namespace

void bind_config(nb::module_& module) {
  nb::class_<MPNetConfig>(module, "Config")
      .def(nb::init<>())
      .def(nb::init<const MPNetConfig&>())
      .def_static("load", load<MPNetConfig>)
      .def_static("read", &MPNetConfig::from_json_file)
      .def_static("parse", &MPNetConfig::from_json)
      .def("to_json_string", &MPNetConfig::to_json, "The text of its config.json.")
      .def("validate", &MPNetConfig::validate, "Raises InputError if no model could be run so.")
      .def_rw("model_type", &MPNetConfig::model_type)
      .def_rw("vocab_size", &MPNetConfig::vocab_size)
      .def_rw("hidden_size", &MPNetConfig::hidden_size)
      .def_rw("num_hidden_layers", &MPNetConfig::num_hidden_layers)
      .def_rw("num_attention_heads", &MPNetConfig::num_attention_heads)
      .def_rw("intermediate_size", &MPNetConfig::intermediate_size)
      .def_rw("hidden_act", &MPNetConfig::hidden_act)
      .def_rw("hidden_dropout_prob", &MPNetConfig::hidden_dropout_prob)
      .def_rw("attention_probs_dropout_prob", &MPNetConfig::attention_probs_dropout_prob)
      .def_rw("max_position_embeddings", &MPNetConfig::max_position_embeddings)
      .def_rw("initializer_range", &MPNetConfig::initializer_range)
      .def_rw("layer_norm_eps", &MPNetConfig::layer_norm_eps)
      .def_rw("relative_attention_num_buckets", &MPNetConfig::relative_attention_num_buckets)
      .def_rw("type_vocab_size", &MPNetConfig::type_vocab_size)
      .def_rw("pad_token_id", &MPNetConfig::pad_token_id)
      .def_rw("bos_token_id", &MPNetConfig::bos_token_id)
      .def_rw("eos_token_id", &MPNetConfig::eos_token_id)
      .def_rw("num_labels", &MPNetConfig::num_labels)
      .def_rw("num_classes", &MPNetConfig::num_labels, "PaddleNLP's name for `num_labels`.")
      .def_prop_rw("id2label", id2label, set_id2label, "A copy. Assigning it sets `num_labels`.")
      .def_prop_rw("problem_type", problem_type, set_problem_type,
                   nb::for_setter(nb::arg("name").none()))
      .def_rw("classifier_dropout", &MPNetConfig::classifier_dropout,
              nb::for_setter(nb::arg("value").none()))
      .def_rw("tie_word_embeddings", &MPNetConfig::tie_word_embeddings)
      .def_rw("architectures", &MPNetConfig::architectures)
      .def_rw("follows_paddlenlp", &MPNetConfig::follows_paddlenlp);
}

}  // namespace mpnet::python

// Writes a recipe in sentence-transformers' old layout, which every release reads. A field that
// only later releases know is written only where the model needs it.

#include <nlohmann/json.hpp>

#include "io/safetensors.h"
#include "tasks/embedding_recipe.h"
#include "tasks/module_names.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;
using Object = nlohmann::ordered_json;

// A link here leads into a cache of models, whose files must stay as they were downloaded.
void write_json(const fs::path& path, const Object& object) {
  make_folder(path.parent_path());
  const std::string text = object.dump(2, ' ', false, Object::error_handler_t::replace) + '\n';
  replace_file(path, [&](File& file) { file.write(text); }, Links::replace);
}

Object transformer_config(const EmbeddingRecipe& recipe) {
  Object config{{"max_seq_length", recipe.config.max_length}, {"do_lower_case", recipe.lowercase}};
  if (recipe.query_length) config["query_length"] = *recipe.query_length;
  if (recipe.document_length) config["document_length"] = *recipe.document_length;
  return config;
}

Object pooling_config(const EmbeddingRecipe& recipe, std::size_t width) {
  Object config{{"word_embedding_dimension", width}};
  if (std::ranges::adjacent_find(recipe.pooling, std::greater_equal{}) == recipe.pooling.end()) {
    for (const auto& [flag, mode] : kPoolingFlags)
      config[std::string(flag)] = std::ranges::contains(recipe.pooling, mode);
  } else {
    for (const Pooling mode : recipe.pooling) config["pooling_mode"].push_back(to_string(mode));
  }
  if (!recipe.pool_prompt) config["include_prompt"] = false;
  return config;
}

void write_dense(const DenseModule& dense, const fs::path& folder) {
  Object config{{"in_features", dense.inputs},
                {"out_features", dense.outputs},
                {"bias", dense.has_bias},
                {"activation_function",
                 fmt::format("torch.nn.{}", name_of(kDenseActivations, dense.activation))}};
  if (dense.residual) config["use_residual"] = true;
  write_json(folder / "config.json", config);
  replace_file(
      folder / "model.safetensors", [&](File& file) { write_safetensors(dense.weights, file); },
      Links::replace);
}

Object model_settings(const EmbeddingConfig& config) {
  Object settings{{"model_type", "SentenceTransformer"},
                  {"prompts", config.prompts},
                  {"default_prompt_name", nullptr},
                  {"similarity_fn_name", to_string(config.similarity)}};
  if (config.default_prompt_name) settings["default_prompt_name"] = *config.default_prompt_name;
  if (config.truncate_dim) settings["truncate_dim"] = *config.truncate_dim;
  return settings;
}

}  // namespace

void write_cross_encoder_prompt(const std::string& prompt, const fs::path& folder) {
  write_json(folder / "config_sentence_transformers.json", {{"model_type", "CrossEncoder"},
                                                            {"prompts", {{"query", prompt}}},
                                                            {"default_prompt_name", "query"}});
}

void EmbeddingRecipe::write(const fs::path& folder, std::size_t width) const {
  Object list = Object::array();
  const auto add = [&](std::string_view type) {
    const std::string path = list.empty() ? "" : fmt::format("{}_{}", list.size(), type);
    list.push_back({{"idx", list.size()},
                    {"name", std::to_string(list.size())},
                    {"path", path},
                    {"type", fmt::format("sentence_transformers.models.{}", type)}});
    return folder / path;
  };
  write_json(add("Transformer") / "sentence_bert_config.json", transformer_config(*this));
  write_json(add("Pooling") / "config.json", pooling_config(*this, width));
  for (const auto& module : modules) {
    const auto* dense = std::get_if<DenseModule>(&module);
    dense != nullptr ? write_dense(*dense, add("Dense")) : make_folder(add("Normalize"));
  }
  write_json(folder / "config_sentence_transformers.json", model_settings(config));
  write_json(folder / "modules.json", list);
}

}  // namespace mpnet

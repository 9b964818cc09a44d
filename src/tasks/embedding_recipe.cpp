#include "tasks/embedding_recipe.h"

#include <algorithm>

#include "io/json.h"
#include "tasks/module_names.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

// The class in a Python path, if it belongs to the package. Releases move classes between modules.
std::string class_in(std::string_view package, const std::string& path) {
  return path.starts_with(package) ? path.substr(path.rfind('.') + 1) : path;
}

template <class Value>
Value parsed(const Json& name, Value (*parse)(std::string_view)) {
  try {
    return parse(name.as<std::string>());
  } catch (const InputError& error) {
    fail<ModelError>("{}: {}", name.where(), error.what());
  }
}

void require_default(const Json& field, const std::string& expected) {
  if (field.value_or(expected) != expected) field.reject(fmt::format("\"{}\"", expected));
}

void require_sentence_level(const Json& config) {
  require_default(config["module_input_name"], "sentence_embedding");
  require_default(config["module_output_name"], "sentence_embedding");
}

fs::path folder_of(const Json& module) { return module["path"].value_or<std::string>(""); }

// Early releases named this file after the model's family.
Json transformer_config(ModelFiles& files, const fs::path& folder) {
  for (const char* family :
       {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"}) {
    if (const auto path = files.find(folder / fmt::format("sentence_{}_config.json", family)))
      return Json::read(*path);
  }
  return {};
}

void read_transformer(const Json& config, EmbeddingRecipe& recipe) {
  require_default(config["transformer_task"], "feature-extraction");
  require_default(config["module_output_name"], "token_embeddings");
  require_default(config["modality_config"]["text"]["method_output_name"], "last_hidden_state");
  for (const char* key :
       {"processing_kwargs", "processor_kwargs", "tokenizer_args", "config_kwargs", "config_args",
        "query_expansion", "tokenizer_name_or_path"}) {
    if (config[key].is_string() || !config[key].items().empty()) {
      fail<ModelError>("{} would change the vectors, and is not supported", config[key].where());
    }
  }
  recipe.max_length = config["max_seq_length"].optional<std::size_t>();
  recipe.query_length = config["query_length"].optional<std::size_t>();
  recipe.document_length = config["document_length"].optional<std::size_t>();
  recipe.lowercase = config["do_lower_case"].value_or(false);
}

void read_pooling(const Json& config, EmbeddingRecipe& recipe) {
  const Json modes = config["pooling_mode"];
  for (const Json& mode : modes.is_string() ? std::vector{modes} : modes.items()) {
    recipe.pooling.push_back(parsed(mode, parse_pooling));
  }
  for (const auto& [flag, mode] : kPoolingFlags) {
    if (!modes && config[flag].value_or(false)) recipe.pooling.push_back(mode);
  }
  if (recipe.pooling.empty()) recipe.pooling = {Pooling::mean};
  recipe.pool_prompt = config["include_prompt"].value_or(true);
}

DenseModule read_dense(ModelFiles& files, const fs::path& folder) {
  const Json config = Json::read(files.require(folder / "config.json"));
  require_sentence_level(config);
  const Json activation = config["activation_function"];
  const std::string name = class_in("torch.nn.", activation.value_or<std::string>("torch.nn.Tanh"));
  const WeightFiles weights = find_weights(files, folder);
  return {.files = weights,
          .weights = weights.read(),
          .inputs = config["in_features"].as<std::size_t>(),
          .outputs = config["out_features"].as<std::size_t>(),
          .has_bias = config["bias"].value_or(true),
          .residual = config["use_residual"].value_or(false),
          .activation = value_named<ModelError>(kDenseActivations, name, activation.where())};
}

void read_modules(ModelFiles& files, const Json& list, EmbeddingRecipe& recipe) {
  if (!list.is_list() || list.items().empty()) list.reject("a list of modules");
  bool first = true;
  for (const Json& module : list.items()) {
    const auto path = module["type"].as<std::string>();
    const std::string type = class_in("sentence_transformers.", path);
    const fs::path folder = folder_of(module);
    const bool pooled = !recipe.pooling.empty();
    if (type == "Transformer" && first) {
      recipe.encoder_folder = folder;
      read_transformer(transformer_config(files, folder), recipe);
    } else if (type == "Pooling" && !first && !pooled) {
      read_pooling(Json::read(files.require(folder / "config.json")), recipe);
    } else if (type == "Dense" && pooled) {
      recipe.modules.emplace_back(read_dense(files, folder));
    } else if (type == "Normalize" && pooled) {
      // In the old layout it has no file, nor even a folder, so there is nothing to ask the hub
      // for.
      if (!path.starts_with("sentence_transformers.models.")) {
        require_sentence_level(Json::read_if_any(files.find(folder / "config.json")));
      }
      recipe.modules.emplace_back(NormalizeModule{});
    } else if (type != "Dropout" || !pooled) {
      fail<ModelError>(
          "{}: module {} is unknown or out of place; a model is a Transformer, a Pooling, "
          "and then any of Dense, Normalize and Dropout",
          list.where(), path);
    }
    first = false;
  }
}

EmbeddingConfig read_model_settings(const Json& file) {
  require_default(file["model_type"], "SentenceTransformer");
  EmbeddingConfig config;
  for (const Json& prompt : file["prompts"].items()) {
    config.prompts[prompt.key()] = prompt.value_or<std::string>("");
  }
  config.default_prompt_name = file["default_prompt_name"].optional<std::string>();
  if (config.default_prompt_name && !config.prompts.contains(*config.default_prompt_name)) {
    file["default_prompt_name"].reject("the name of one of the prompts");
  }
  if (const Json name = file["similarity_fn_name"])
    config.similarity = parsed(name, parse_similarity);
  config.truncate_dim = file["truncate_dim"].optional<std::size_t>();
  if (config.truncate_dim == 0) file["truncate_dim"].reject("at least 1");
  return config;
}

// transformers fills a snapshot without modules.json. To take that as its absence would quietly
// change the pooling, the length and the normalisation, so the user has to say what they want.
std::optional<fs::path> find_module_list(ModelFiles& files, const Settings& settings) {
  try {
    return files.find("modules.json");
  } catch (const hub::Unreachable& error) {
    if (!settings.pooling.empty()) return std::nullopt;
    fail<hub::Unreachable>(
        "{}; or else give --pooling, with the --normalize and --max-length that the model calls "
        "for",
        error.what());
  }
}

}  // namespace

EmbeddingRecipe EmbeddingRecipe::read(ModelFiles& files, const Settings& settings) {
  EmbeddingRecipe recipe;
  if (const auto list = find_module_list(files, settings)) {
    read_modules(files, Json::read(*list), recipe);
    recipe.config =
        read_model_settings(Json::read_if_any(files.find("config_sentence_transformers.json")));
  } else {
    recipe.pooling = {Pooling::mean};
  }

  if (!settings.pooling.empty()) recipe.pooling = settings.pooling;
  if (recipe.pooling.empty())
    fail<ModelError>("{} has no Pooling module; give --pooling", files.name());
  if (settings.normalize == false && recipe.ends_normalized()) recipe.modules.pop_back();
  if (settings.normalize == true && !recipe.ends_normalized())
    recipe.modules.emplace_back(NormalizeModule{});
  return recipe;
}

EmbeddingFiles::EmbeddingFiles(ModelFiles& files, const Settings& settings)
    : recipe(EmbeddingRecipe::read(files, settings)) {
  const MPNetConfig config = read_config(find_config(files, recipe.encoder_folder));
  tokenizer = load_tokenizer_spec(files, recipe.encoder_folder);
  tokenizer.normalizer.lowercase |= recipe.lowercase;
  // sentence-transformers caps a length at the table's rows, and saves that, though two of the
  // rows can never be used.
  std::optional<std::size_t>& max_length = recipe.max_length;
  if (max_length && *max_length <= config.max_position_embeddings)
    max_length = std::min(*max_length, longest_sequence(config));
  if (settings.max_length) {
    max_length = settings.max_length;
    recipe.query_length = recipe.document_length = std::nullopt;
  }
  for (const auto& length : {max_length, recipe.query_length, recipe.document_length}) {
    choose_max_length(config, length, std::nullopt);
  }
  checkpoint = find_checkpoint(files, recipe.encoder_folder);
  source = files.source();
}

// As in sentence-transformers, every model starts with an empty "query" and "document" prompt.
std::string prompt_for(const EmbeddingConfig& config, const Settings& settings,
                       const EmbedOptions& options) {
  if (options.prompt) return *options.prompt;
  if (settings.prompt && !options.prompt_name) return *settings.prompt;
  std::optional<std::string> name = options.prompt_name;
  for (const std::string usual : {"query", "document", "passage", "corpus"}) {
    const TextRole role = usual == "query" ? TextRole::query : TextRole::document;
    if (!name && options.role == role && config.prompts.contains(usual)) name = usual;
  }
  if (!name) name = config.default_prompt_name;
  if (!name) return "";
  if (const auto found = config.prompts.find(*name); found != config.prompts.end())
    return found->second;
  std::string known;
  for (const auto& entry : config.prompts)
    known.append(known.empty() ? "" : ", ").append(entry.first);
  fail<InputError>("the model has no prompt named '{}'; it has: {}", *name, known);
}

}  // namespace mpnet

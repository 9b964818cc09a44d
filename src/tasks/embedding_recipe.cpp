#include "tasks/embedding_recipe.h"

#include "base/names.h"
#include "io/json.h"
#include "runtime/loading.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

// In the order that their results are concatenated.
constexpr Names<Pooling, 6> kPoolingFlags{
    {{"pooling_mode_cls_token", Pooling::cls},
     {"pooling_mode_max_tokens", Pooling::max},
     {"pooling_mode_mean_tokens", Pooling::mean},
     {"pooling_mode_mean_sqrt_len_tokens", Pooling::mean_sqrt_len_tokens},
     {"pooling_mode_weightedmean_tokens", Pooling::weightedmean},
     {"pooling_mode_lasttoken", Pooling::lasttoken}}};

constexpr Names<Activation, 6> kDenseActivations{{{"Identity", Activation::identity},
                                                  {"Tanh", Activation::tanh},
                                                  {"ReLU", Activation::relu},
                                                  {"GELU", Activation::gelu},
                                                  {"SiLU", Activation::silu},
                                                  {"Sigmoid", Activation::sigmoid}}};

constexpr Names<Similarity, 5> kSimilarities{{{"cosine", Similarity::cosine},
                                              {"dot", Similarity::dot},
                                              {"dot_product", Similarity::dot},
                                              {"euclidean", Similarity::euclidean},
                                              {"manhattan", Similarity::manhattan}}};

// The class in a Python path, if it belongs to the package. Releases move classes between modules.
std::string class_in(std::string_view package, const std::string& path) {
  return path.starts_with(package) ? path.substr(path.rfind('.') + 1) : path;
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
    try {
      recipe.pooling.push_back(parse_pooling(mode.as<std::string>()));
    } catch (const InputError& error) {
      fail<ModelError>("{}: {}", mode.where(), error.what());
    }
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
  return {.weights = find_weights(files, folder),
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

void read_model_settings(const Json& config, EmbeddingRecipe& recipe) {
  require_default(config["model_type"], "SentenceTransformer");
  for (const Json& prompt : config["prompts"].items()) {
    recipe.prompts[prompt.key()] = prompt.value_or<std::string>("");
  }
  recipe.default_prompt_name = config["default_prompt_name"].optional<std::string>();
  if (recipe.default_prompt_name && !recipe.prompts.contains(*recipe.default_prompt_name)) {
    config["default_prompt_name"].reject("the name of one of the prompts");
  }
  const Json similarity = config["similarity_fn_name"];
  recipe.similarity = value_named<ModelError>(
      kSimilarities, similarity.value_or<std::string>("cosine"), similarity.where());
  recipe.truncate_dimension = config["truncate_dim"].optional<std::size_t>();
  if (recipe.truncate_dimension == 0) config["truncate_dim"].reject("at least 1");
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
    read_model_settings(Json::read_if_any(files.find("config_sentence_transformers.json")), recipe);
  } else {
    recipe.pooling = {Pooling::mean};
  }

  if (!settings.pooling.empty()) recipe.pooling = settings.pooling;
  if (recipe.pooling.empty())
    fail<ModelError>("{} has no Pooling module; give --pooling", files.name());
  const bool normalized =
      !recipe.modules.empty() && std::holds_alternative<NormalizeModule>(recipe.modules.back());
  if (settings.normalize == false && normalized) recipe.modules.pop_back();
  recipe.normalize_last = settings.normalize == true && (!normalized || recipe.truncate_dimension);
  return recipe;
}

}  // namespace mpnet

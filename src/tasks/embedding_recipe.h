#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/loading.h"
#include "tasks/similarity.h"

namespace mpnet {

struct DenseModule {
  WeightFiles weights;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  bool has_bias = true;
  bool residual = false;
  Activation activation = Activation::tanh;
};

struct NormalizeModule {};

/// What a sentence-transformers folder says about the way from a text to its vector.
struct EmbeddingRecipe {
  /// Reads modules.json and what it names, in the old layout or the new, then applies the user's
  /// pooling and normalisation. A model without modules.json gets mean pooling.
  static EmbeddingRecipe read(ModelFiles& files, const Settings& settings);

  std::filesystem::path encoder_folder;
  std::optional<std::size_t> max_length;
  std::optional<std::size_t> query_length;
  std::optional<std::size_t> document_length;
  bool lowercase = false;

  std::vector<Pooling> pooling;
  bool pool_prompt = true;
  std::vector<std::variant<DenseModule, NormalizeModule>> modules;  ///< After pooling.
  std::optional<std::size_t> truncate_dimension;                    ///< After the modules.
  bool normalize_last = false;                                      ///< After that.

  std::map<std::string, std::string> prompts{{"query", ""}, {"document", ""}};
  std::optional<std::string> default_prompt_name;
  Similarity similarity = Similarity::cosine;
};

}  // namespace mpnet

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "mpnet/text_embedding.h"
#include "runtime/loading.h"

namespace mpnet {

struct DenseModule {
  WeightFiles files;
  Weights weights;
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

  /// Writes those files, for an encoder of this width in `folder` itself.
  void write(const std::filesystem::path& folder, std::size_t width) const;

  /// A role's own limit, if it has one.
  std::optional<std::size_t> length_for(TextRole role) const {
    if (role == TextRole::plain) return std::nullopt;
    return role == TextRole::query ? query_length : document_length;
  }

  bool ends_normalized() const {
    return !modules.empty() && std::holds_alternative<NormalizeModule>(modules.back());
  }

  std::filesystem::path encoder_folder;
  std::optional<std::size_t> max_length;
  std::optional<std::size_t> query_length;
  std::optional<std::size_t> document_length;
  bool lowercase = false;

  std::vector<Pooling> pooling;
  bool pool_prompt = true;
  std::vector<std::variant<DenseModule, NormalizeModule>> modules;  ///< After pooling.

  EmbeddingConfig config;  ///< `read` leaves its length to whoever knows the encoder.
};

/// The small files come first, so that a model we cannot run is refused before its weights
/// download.
struct EmbeddingFiles {
  EmbeddingFiles(ModelFiles& files, const Settings& settings);

  EmbeddingRecipe recipe;
  TokenizerSpec tokenizer;
  CheckpointFiles checkpoint;
  LazySource source;
};

/// The one file of sentence-transformers' that a cross-encoder needs for a default prompt.
void write_cross_encoder_prompt(const std::string& prompt, const std::filesystem::path& folder);

/// What goes before each text of a call.
std::string prompt_for(const EmbeddingConfig& config, const Settings& settings,
                       const EmbedOptions& options);

}  // namespace mpnet

#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "hub/model_files.h"
#include "model/checkpoint.h"
#include "text/tokenizer_spec.h"

namespace mpnet {

/// The files that hold one set of weights: a single one, or shards.
struct WeightFiles {
  Weights read() const;

  StoredTensors (*read_file)(const std::filesystem::path&) = nullptr;
  std::filesystem::path named{};  ///< The single file, or the index of the shards.
  std::vector<std::filesystem::path> parts{};
};

/// A checkpoint whose files are at hand, with its weights not yet read.
struct CheckpointFiles {
  Checkpoint read() const { return Checkpoint::from(config, weights.read()); }

  Json config;
  WeightFiles weights;
};

/// The subfolder with the encoder and its tokenizer, which is usually the root.
std::filesystem::path find_encoder_folder(ModelFiles& files);

// These look in one of the model's subfolders, or at its root, and throw if there is nothing.
WeightFiles find_weights(ModelFiles& files, const std::filesystem::path& folder);
Json find_config(ModelFiles& files, const std::filesystem::path& folder);
TokenizerSpec load_tokenizer_spec(ModelFiles& files, const std::filesystem::path& folder);

/// The configuration comes first, so that a model we cannot run is refused before its weights
/// download.
CheckpointFiles find_checkpoint(ModelFiles& files, const std::filesystem::path& folder);

/// The user's length if there is one, or else `published` as far as the position table allows.
std::size_t choose_max_length(const MPNetConfig& config, std::optional<std::size_t> given,
                              std::optional<double> published);

}  // namespace mpnet

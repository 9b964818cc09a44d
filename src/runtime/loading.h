#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "hub/model_files.h"
#include "text/tokenizer_spec.h"

namespace mpnet {

/// Opens a folder or a hub id, with this build's way of reaching the hub.
std::unique_ptr<ModelFiles> open_model(std::string_view model, const Settings& settings,
                                       Freshness freshness = Freshness::cached);

/// These look in one of the model's subfolders, or at its root, and throw if there is nothing.
std::filesystem::path find_weights(ModelFiles& files, const std::filesystem::path& folder);
TokenizerSpec load_tokenizer_spec(ModelFiles& files, const std::filesystem::path& folder);

}  // namespace mpnet

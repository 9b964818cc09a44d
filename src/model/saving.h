#pragma once

// Writing a model as transformers would.

#include <filesystem>
#include <string>

#include "model/checkpoint.h"

namespace mpnet {

/// Throws ModelError if transformers would compute something else from the saved model.
void require_same_in_transformers(const MPNetConfig& config, Head head);

/// The name that transformers saves a tensor by.
std::string saved_name(const MPNetConfig& config, Head head, const std::string& name);
Weights saved_weights(const MPNetConfig& config, Head head, const StoredTensors& tensors);

/// Writes model.safetensors and config.json, making the folder if need be.
void save_checkpoint(MPNetConfig config, Head head, const StoredTensors& tensors,
                     const std::filesystem::path& folder);

}  // namespace mpnet

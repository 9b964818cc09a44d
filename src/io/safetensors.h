#pragma once

#include <filesystem>

#include "io/weights.h"

namespace mpnet {

/// Checks the header against the file's size, and throws ModelError if they disagree.
StoredTensors read_safetensors(const std::filesystem::path& path);

/// Writes every tensor bit for bit. They must be vectors and matrices of floats.
void write_safetensors(const Weights& weights, File& file);

}  // namespace mpnet

#pragma once

#include <filesystem>

#include "io/weights.h"

namespace mpnet {

/// A state dict that `torch.save` wrote, as a zip archive or in the form before PyTorch 1.6.
StoredTensors read_torch_weights(const std::filesystem::path& path);

/// A state dict that `paddle.save` wrote, under its own names and in its own orientation.
StoredTensors read_paddle_weights(const std::filesystem::path& path);

}  // namespace mpnet

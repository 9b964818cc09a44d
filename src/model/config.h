#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

#include "ops/ops.h"

namespace mpnet {

/// The part of config.json that shapes the encoder. The defaults are transformers' own.
struct EncoderConfig {
  /// Throws ModelError for anything that we could not run faithfully.
  static EncoderConfig read(const std::filesystem::path& path);

  /// transformers pads with id 1 whatever the file says. Positions count from the next number.
  static constexpr std::int32_t kPadId = 1;

  std::size_t vocabulary = 30527;
  std::size_t width = 768;
  std::size_t layers = 12;
  std::size_t heads = 12;
  std::size_t feed_forward_width = 3072;
  std::size_t positions = 512;
  Activation activation = Activation::gelu;
  float epsilon = 1e-12F;

  std::size_t longest_sequence() const { return positions - kPadId - 1; }
};

}  // namespace mpnet

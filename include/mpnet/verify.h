#pragma once

#include <cstddef>
#include <string_view>

#include "mpnet/matrix.h"
#include "mpnet/settings.h"
#include "mpnet/text_embedding.h"
#include "mpnet/texts.h"

namespace mpnet {

struct VerifyOptions {
  /// Vectors made earlier, a row for each text. Without them, float32's are the standard.
  const Matrix* existing = nullptr;
  /// Of more texts than this, an evenly spaced sample is used.
  std::size_t sample = 2000;
  /// Called with the texts that are done and the texts to do, over both compute types.
  std::function<void(std::size_t done, std::size_t total)> on_progress{};
};

struct Verification {
  ComputeType compute_type = ComputeType::automatic;
  std::size_t texts = 0;  ///< In the sample, which leaves out repeats.
  std::size_t tokens = 0;
  std::size_t truncated = 0;

  double mean_cosine = 0;
  double worst_cosine = 0;
  std::size_t worst_row = 0;  ///< Among all the texts, counted from 0.
  /// Our vector's length over the standard's, where it is furthest from 1. Cosines cannot see this.
  double worst_length_ratio = 0;

  double seconds = 0;
  double float32_seconds = 0;
};

/// Embeds the texts with these settings and in float32, and reports how close and how fast the
/// first is.
Verification verify(std::string_view model, const Settings& settings, const Texts& texts,
                    const VerifyOptions& options = {});

}  // namespace mpnet

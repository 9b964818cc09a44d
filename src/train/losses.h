#pragma once

#include "train/samples.h"

namespace mpnet {

/// How many terms a sample adds to the batch's mean.
inline std::size_t term_count(Loss loss, const Sample& sample) {
  return loss == Loss::classes ? sample.targets.size() : 1;
}

/// Gives `scale` times the sum of the samples' terms, and turns their outputs into its gradient.
/// The vectors for `contrast` and `cosine` must have length 1.
double apply_loss(Loss loss, std::span<const Sample> samples, const Tensor& outputs, float scale,
                  const Engine& engine);

}  // namespace mpnet

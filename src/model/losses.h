#pragma once

#include <span>

namespace mpnet {

/// log Σ exp(logit), which softmax divides by.
double log_sum_exp(std::span<const float> logits);

inline double cross_entropy(std::span<const float> logits, std::size_t label) {
  return log_sum_exp(logits) - logits[label];
}

double binary_cross_entropy(double logit, double target);
double sigmoid(double logit);
void softmax(std::span<float> logits);

}  // namespace mpnet

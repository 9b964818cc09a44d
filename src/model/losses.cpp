#include "model/losses.h"

#include <algorithm>
#include <cmath>

namespace mpnet {

double log_sum_exp(std::span<const float> logits) {
  constexpr float kNegligible = -32;  // Even 2^24 such terms are lost in a float's rounding.
  const float largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) {
    if (logit - largest > kNegligible) sum += std::exp(logit - largest);
  }
  return largest + std::log(sum);
}

double binary_cross_entropy(double logit, double target) {
  return std::max(logit, 0.0) - logit * target + std::log1p(std::exp(-std::abs(logit)));
}

double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

void softmax(std::span<float> logits) {
  const double total = log_sum_exp(logits);
  for (float& logit : logits) logit = static_cast<float>(std::exp(logit - total));
}

}  // namespace mpnet

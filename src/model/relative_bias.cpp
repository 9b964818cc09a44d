#include "model/relative_bias.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace mpnet {

// Each direction has 8 buckets of one distance, then 8 that each grow by √2. The reference finds
// those with floating-point logarithms; 2 + ⌊log₂ distance²⌋ is the same and cannot round wrongly.
std::size_t bucket_of(std::ptrdiff_t offset) {
  constexpr std::size_t kEachWay = kBuckets / 2;
  const auto distance = static_cast<std::size_t>(std::abs(offset));
  const std::size_t bucket =
      distance < kEachWay / 2 ? distance : 1 + std::bit_width(distance * distance);
  return std::min(bucket, kEachWay - 1) + (offset > 0 ? kEachWay : 0);
}

Tensor bias_by_offset(const Tensor& by_bucket, std::size_t longest) {
  const Tensor buckets = by_bucket.to_float();
  longest = std::max(longest, kFirstOfLastBucket + 1);
  const auto reach = static_cast<std::ptrdiff_t>(longest) - 1;
  Tensor table = Tensor::zeros(buckets.columns(), 2 * longest - 1);
  for (std::size_t head = 0; head < table.rows(); ++head) {
    for (std::ptrdiff_t offset = -reach; offset <= reach; ++offset) {
      table.row(head)[reach + offset] = buckets.row(bucket_of(offset))[head];
    }
  }
  return table;
}

void bias_by_offset_backward(const Tensor& gradient, const Tensor& of_buckets) {
  const auto reach = static_cast<std::ptrdiff_t>(gradient.columns() / 2);
  for (std::ptrdiff_t offset = -reach; offset <= reach; ++offset) {
    float* const bucket = of_buckets.row(bucket_of(offset));
    for (std::size_t head = 0; head < gradient.rows(); ++head)
      bucket[head] += gradient.row(head)[reach + offset];
  }
}

}  // namespace mpnet

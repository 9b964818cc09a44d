#pragma once

#include <cstddef>

#include "base/tensor.h"

namespace mpnet {

inline constexpr std::size_t kBuckets = 32;

/// From this distance on, the bias no longer changes.
inline constexpr std::size_t kFirstOfLastBucket = 91;

/// `offset` is the key's index minus the query's.
std::size_t bucket_of(std::ptrdiff_t offset);

/// Turns the checkpoint's buckets × heads table into SelfAttention's heads × offsets one, for
/// sequences of up to `longest` tokens. Its ends always lie in the last buckets.
Tensor bias_by_offset(const Tensor& by_bucket, std::size_t longest);

/// Adds the gradient of that table to the gradient of the checkpoint's.
void bias_by_offset_backward(const Tensor& gradient, const Tensor& of_buckets);

}  // namespace mpnet

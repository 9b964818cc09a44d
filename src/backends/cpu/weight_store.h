#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "backends/cpu/kernels/product_kernel.h"

namespace mpnet::cpu {

/// Memory for packed weights. They are read whole for every batch, so they lie side by side on huge
/// pages. A stretch of memory is freed when the last weights in it are.
class WeightStore {
 public:
  /// Zeros.
  std::shared_ptr<Word> allocate(std::size_t words);

 private:
  std::mutex mutex_;
  std::shared_ptr<void> stretch_;
  void* next_ = nullptr;
  std::size_t bytes_left_ = 0;
};

}  // namespace mpnet::cpu

#pragma once

#include <cstddef>
#include <functional>

namespace mpnet {

/// How far a call has come. Every figure counts repeated inputs as often as they were given.
struct Progress {
  std::size_t texts = 0;  ///< Or pairs, or questions: whatever the call takes.
  std::size_t total = 0;
  std::size_t tokens = 0;
  std::size_t truncated = 0;  ///< Inputs that were cut at the length limit.
};

/// Called after each batch, from any of the model's threads but never from two at once. The last
/// call holds the totals. An exception from it ends the work and reaches the caller.
using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace mpnet

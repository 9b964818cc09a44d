#pragma once

#include <algorithm>
#include <cmath>

#include "ops/ops.h"

namespace mpnet {

/// What `normalize` divides by at least, as torch.nn.functional.normalize does.
inline constexpr double kShortestLength = 1e-12;

/// The rows of one sequence that one mode pools. All but `max` are weighted sums.
struct Pooled {
  Pooled(const Sequences& sequences, std::size_t s, Pooling mode, std::size_t skip)
      : mode(mode),
        first(sequences.first_row(s)),
        begin(first + std::min(skip, sequences.length(s) - 1)),
        end(first + sequences.length(s)) {
    if (mode == Pooling::cls) end = begin + 1;
    if (mode == Pooling::lasttoken) begin = end - 1;
    double total = 0;
    for (std::size_t row = begin; row < end; ++row) total += weight(row);
    scale = 1 / (mode == Pooling::mean_sqrt_len_tokens ? std::sqrt(total) : total);
  }

  template <class Real = double>
  constexpr Real weight(std::size_t row) const {
    return mode == Pooling::weightedmean ? static_cast<Real>(row - first + 1) : 1;
  }

  Pooling mode;
  std::size_t first;
  std::size_t begin;
  std::size_t end;
  double scale;
};

}  // namespace mpnet

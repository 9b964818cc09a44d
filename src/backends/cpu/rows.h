#pragma once

#include "base/tensor.h"
#include "base/thread_pool.h"

namespace mpnet::cpu {

/// Rows that are worth handing to another thread.
inline constexpr std::size_t kRowGrain = 4;

/// Calls visit(index, row) on the pool's threads.
template <class Visit>
void for_each_row(const Tensor& x, ThreadPool& pool, const Visit& visit) {
  pool.for_ranges(x.rows(), kRowGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t t = begin; t < end; ++t) visit(t, x.row(t));
  });
}

/// A new tensor of this one's shape, whose rows `fill` writes.
template <class Fill>
Tensor map_rows(const Tensor& like, ThreadPool& pool, const Fill& fill) {
  Tensor out = Tensor::temporary(like.rows(), like.columns());
  for_each_row(out, pool, fill);
  return out;
}

}  // namespace mpnet::cpu

#include "runtime/batching.h"

#include <numeric>

#include "base/integers.h"

namespace mpnet {

std::vector<std::size_t> cut_into_batches(std::span<const std::size_t> lengths, std::size_t budget,
                                          std::size_t threads) {
  // Threads that each have a batch of their own never wait for one another. Below this size a batch
  // would not pay for its trip through the weights, and they do better to share one.
  constexpr std::size_t kSmallestShare = 128;

  std::size_t left = std::accumulate(lengths.begin(), lengths.end(), std::size_t{0});
  std::size_t planned = left / budget + (left % budget == 0 ? 0 : 1);
  if (left / kSmallestShare >= threads) planned = round_up(planned, threads);

  std::vector<std::size_t> cuts{0};
  for (std::size_t i = 0; i < lengths.size(); cuts.push_back(i)) {
    const std::size_t even_share = planned > 0 ? divide_up(left, planned--) : budget;
    std::size_t tokens = lengths[i++];
    while (i < lengths.size() && tokens + lengths[i] <= budget &&
           tokens + lengths[i] / 2 < even_share) {
      tokens += lengths[i++];
    }
    left -= tokens;
  }
  return cuts;
}

void for_each_batch(const Engine& engine, std::span<const std::size_t> lengths,
                    ThreadPool::RangeBody work) {
  const std::vector<std::size_t> cuts =
      cut_into_batches(lengths, engine.token_budget(), engine.pool().size());
  engine.pool().for_each_task(cuts.size() - 1, [&](std::size_t b) { work(cuts[b], cuts[b + 1]); });
}

}  // namespace mpnet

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

namespace {

// A batch for which the device has no room goes in smaller ones, and so does every later one.
void run_within_memory(const Engine& engine, std::span<const std::size_t> lengths,
                       std::size_t begin, std::size_t end, ThreadPool::RangeBody work) {
  const std::size_t tokens =
      std::accumulate(lengths.data() + begin, lengths.data() + end, std::size_t{0});
  if (end - begin == 1) return work(begin, end);
  try {
    if (tokens <= engine.token_budget()) return work(begin, end);
  } catch (const DeviceMemoryError&) {
    engine.shrink_budget_below(tokens);
  }
  run_within_memory(engine, lengths, begin, std::midpoint(begin, end), work);
  run_within_memory(engine, lengths, std::midpoint(begin, end), end, work);
}

}  // namespace

void for_each_batch(const Engine& engine, std::span<const std::size_t> lengths,
                    ThreadPool::RangeBody work) {
  const std::vector<std::size_t> cuts =
      cut_into_batches(lengths, engine.token_budget(), engine.lanes());
  const std::size_t batches = cuts.size() - 1;
  std::atomic<std::size_t> next = 0;
  engine.pool().for_each_task(std::min(batches, engine.lanes()), [&](std::size_t /*lane*/) {
    for (std::size_t b = next++; b < batches; b = next++) {
      engine.pool().check_interrupt();
      run_within_memory(engine, lengths, cuts[b], cuts[b + 1], work);
    }
  });
}

}  // namespace mpnet

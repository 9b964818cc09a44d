#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/engine.h"

namespace mpnet {

/// Cuts a run of sequences into batches of at most `budget` tokens; a longer sequence goes alone.
/// Batch b is [cuts[b], cuts[b + 1]). Nothing is padded, so there is no reason to sort.
std::vector<std::size_t> cut_into_batches(std::span<const std::size_t> lengths, std::size_t budget,
                                          std::size_t threads);

/// Cuts the sequences into batches, and runs `work` on each [begin, end) on the engine's threads.
/// If `work` throws DeviceMemoryError, it is called again for parts of its range.
void for_each_batch(const Engine& engine, std::span<const std::size_t> lengths,
                    ThreadPool::RangeBody work);

}  // namespace mpnet

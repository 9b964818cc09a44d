#include "base/arena.h"

#include <algorithm>
#include <bit>
#include <new>
#include <vector>

namespace mpnet {
namespace {

using Block = std::span<std::byte>;

// One for each thread: it needs no lock, so a fork cannot catch it half changed.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() {
    for (const Block block : free_) release(block);
    free_ = {};
    closed = true;
  }

  Block take(std::size_t bytes) {
    const auto fit = first_of_at_least(bytes);
    // A small request leaves a far larger block to the request that it was made for.
    if (fit != free_.end() && fit->size() / kMostOversize <= bytes) {
      const Block block = *fit;
      free_.erase(fit);
      return block;
    }
    // Replace the block that came closest, so that growing batches leave no trail of small ones.
    if (fit != free_.begin() && (fit - 1)->size() >= bytes / kMostOversize) {
      release(*(fit - 1));
      free_.erase(fit - 1);
    }
    return allocate(bytes);
  }

  void give_back(Block block) { free_.insert(first_of_at_least(block.size()), block); }

  static Block allocate(std::size_t bytes) {
    return {static_cast<std::byte*>(::operator new(bytes, kAlignment)), bytes};
  }
  static void release(Block block) { ::operator delete(block.data(), kAlignment); }

  // Destructors of static objects may still compute after the main thread's arena has gone.
  static inline thread_local bool closed = false;

 private:
  static constexpr std::align_val_t kAlignment{kCacheLine};
  static constexpr std::size_t kMostOversize = 8;

  std::vector<Block>::iterator first_of_at_least(std::size_t bytes) {
    return std::partition_point(free_.begin(), free_.end(),
                                [&](Block block) { return block.size() < bytes; });
  }

  std::vector<Block> free_;  // By size, and among equals the most recently used first.
};

thread_local Arena arena;

}  // namespace

ArenaBlock::ArenaBlock(std::size_t bytes) {
  // Generous sizes cost nothing until they are touched, and spare replacing a block for each batch
  // that is a little larger than the last.
  constexpr std::size_t kSmallest = 4096;
  bytes = std::bit_ceil(std::max(bytes, kSmallest));
  memory_ = Arena::closed ? Arena::allocate(bytes) : arena.take(bytes);
}

ArenaBlock::~ArenaBlock() {
  if (Arena::closed) {
    Arena::release(memory_);
  } else {
    arena.give_back(memory_);
  }
}

}  // namespace mpnet

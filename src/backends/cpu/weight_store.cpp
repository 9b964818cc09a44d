#include "backends/cpu/weight_store.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "base/arena.h"
#include "base/integers.h"

namespace mpnet::cpu {

std::shared_ptr<Word> WeightStore::allocate(std::size_t words) {
  constexpr std::size_t kHugePage = 2 << 20;
  constexpr std::size_t kStretch = 64 << 20;  // Only the pages that are touched cost anything.
  const std::size_t bytes = round_up(words * sizeof(Word), kCacheLine);

  const std::lock_guard lock(mutex_);
  if (bytes > bytes_left_) {
    const std::size_t size = std::max(bytes, kStretch) + kHugePage;
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#endif
    stretch_.reset(start, [size](void* memory) { munmap(memory, size); });
    bytes_left_ = size;
    next_ = std::align(kHugePage, bytes, start, bytes_left_);
  }
  auto* const memory = static_cast<Word*>(next_);
  next_ = static_cast<std::byte*>(next_) + bytes;
  bytes_left_ -= bytes;
  return {stretch_, memory};
}

}  // namespace mpnet::cpu

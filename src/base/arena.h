#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

namespace mpnet {

inline constexpr std::size_t kCacheLine = 64;

/// Uninitialised, line-aligned memory on loan from the calling thread's arena. An arena keeps the
/// blocks that come back, so a thread soon stops allocating.
class ArenaBlock {
 public:
  explicit ArenaBlock(std::size_t bytes);
  ~ArenaBlock();
  ArenaBlock(const ArenaBlock&) = delete;
  ArenaBlock& operator=(const ArenaBlock&) = delete;

  std::byte* data() const { return memory_.data(); }

 private:
  std::span<std::byte> memory_;
};

/// A temporary array in the arena.
template <class T>
class Scratch {
  static_assert(std::is_trivial_v<T>);

 public:
  explicit Scratch(std::size_t count) : block_(count * sizeof(T)) {}

  T* data() const { return reinterpret_cast<T*>(block_.data()); }
  T& operator[](std::size_t i) const { return data()[i]; }

 private:
  ArenaBlock block_;
};

}  // namespace mpnet

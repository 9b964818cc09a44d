#pragma once

// Random numbers that are the same on every platform and in every release, since a training run
// that is resumed must see the batches and the masks that it would have seen.

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace mpnet {

/// The key of a key's `index`th part. It is that output of SplitMix64.
constexpr std::uint64_t subkey(std::uint64_t key, std::uint64_t index) {
  std::uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// Element `index` of a random order of [0, count), which takes no memory. A Feistel network
/// permutes a range of whole bits, and is applied again until the result is within the count.
constexpr std::uint64_t permuted(std::uint64_t index, std::uint64_t count, std::uint64_t key) {
  constexpr int kRounds = 6;
  const auto half = static_cast<int>(std::bit_width(count) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    for (int round = 0; round < kRounds; ++round) {
      const std::uint64_t low = index & mask;
      index = low << half | ((index >> half ^ subkey(subkey(key, round), low)) & mask);
    }
  } while (index >= count);
  return index;
}

class Random {
 public:
  explicit Random(std::uint64_t key) : key_(key) {}

  std::uint64_t below(std::uint64_t bound) { return subkey(key_, drawn_++) % bound; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace mpnet

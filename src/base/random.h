#pragma once

// Random numbers that are the same on every platform and in every release, since a training run
// that is resumed must see the batches and the masks that it would have seen.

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

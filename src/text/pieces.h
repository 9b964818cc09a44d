#pragma once

#include <cstdint>
#include <vector>

#include "mpnet/tokenizer.h"

namespace mpnet {

/// A text's tokens, before any truncation, special tokens or padding.
struct Pieces {
  std::size_t size() const { return ids.size(); }

  void push(std::int32_t id, Offsets place) {
    ids.push_back(id);
    if (with_offsets) offsets.push_back(place);
    if (with_words) words.push_back(word);
  }

  void shorten(std::size_t count) {
    ids.resize(count);
    if (with_offsets) offsets.resize(count);
    if (with_words) words.resize(count);
  }

  bool with_offsets = false;
  bool with_words = false;
  std::int32_t word = 0;  ///< The one that the next token belongs to.

  std::vector<std::int32_t> ids{};
  std::vector<Offsets> offsets{};
  std::vector<std::int32_t> words{};
};

}  // namespace mpnet

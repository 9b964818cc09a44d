#pragma once

#include <span>
#include <string>
#include <vector>

#include "mpnet/tokenizer.h"

namespace mpnet {

/// A run of words that make one entity.
struct Chunk {
  std::string type;
  Offsets words;

  bool operator==(const Chunk&) const = default;
};

/// By the rules of CoNLL's scorer, for IOB, IOBES and BILOU. A label with no prefix continues a
/// chunk of its own type, and "O" is outside any.
std::vector<Chunk> chunks_in(std::span<const std::string> labels);

}  // namespace mpnet

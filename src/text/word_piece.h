#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet {

struct VocabularyEntry {
  std::string token;
  std::int32_t id = 0;
};

/// Finds the longest piece of the vocabulary that a word, or the rest of one, starts with.
class WordPieceTable {
 public:
  /// Lookups read up to this many bytes past the end of a word, which must be there to read.
  static constexpr std::size_t kOverread = 8;

  struct Piece {
    std::int32_t id = 0;
    std::size_t size = 0;  ///< In bytes, or 0 if there is no piece.
  };

  /// Only tokens that start with `prefix` take part, without it. Earlier ones are found faster.
  WordPieceTable(std::span<const VocabularyEntry> vocabulary, std::string_view prefix);

  Piece longest_piece(std::string_view word) const;

 private:
  // A piece's first 8 bytes settle most comparisons without a second trip to memory.
  struct Slot {
    std::uint64_t head = 0;
    std::int32_t id = 0;
    std::uint32_t size : 8 = 0;   // 0 marks a free slot.
    std::uint32_t text : 24 = 0;  // Where a longer piece lies in `texts_`, in units of 8 bytes.
  };

  struct Key;

  std::size_t slot_for(const Key& key) const;

  std::vector<Slot> slots_;  // Open addressing.
  std::string texts_;
  std::vector<std::uint64_t> filter_;  // A Bloom filter, which unlike the slots fits in the cache.
  // By a hash of a word's first three bytes: bit n says that a piece of n bytes may start so.
  std::vector<std::uint32_t> sizes_;
  std::size_t longest_ = 0;
};

}  // namespace mpnet

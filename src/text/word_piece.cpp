#include "text/word_piece.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.h"
#include "base/integers.h"

namespace mpnet {
namespace {

constexpr std::uint64_t kMixer = 0x9E3779B97F4A7C15;
constexpr std::size_t kHeadBytes = 8;
constexpr std::uint64_t kAllBits = ~std::uint64_t{0};
constexpr int kFilterBits = 12;
constexpr int kPrefixHashBits = 14;
constexpr std::size_t kLastSizeBit = 31;      // It stands for all longer pieces too.
constexpr std::uint32_t kShortSizes = 0b110;  // Pieces of 1 or 2 bytes have no three to hash.

std::uint64_t load(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

std::size_t prefix_hash(std::string_view piece) {
  return (load(piece.data()) & 0xFFFFFF) * kMixer >> (64 - kPrefixHashBits);
}

}  // namespace

struct WordPieceTable::Key {
  explicit Key(std::string_view bytes)
      : piece(bytes),
        head(load(bytes.data()) &
             kAllBits >> 8 * (kHeadBytes - std::min(bytes.size(), kHeadBytes))),
        tail(load(bytes.data() + std::max(bytes.size(), kHeadBytes) - kHeadBytes) &
             (bytes.size() > kHeadBytes ? kAllBits : 0)),
        hash((head + std::rotl(tail, 29) + bytes.size()) * kMixer) {}

  std::size_t filter_word() const { return hash >> (64 - kFilterBits); }
  std::uint64_t filter_bits() const {
    return std::uint64_t{1} << (hash >> 40 & 63) | std::uint64_t{1} << (hash >> 46 & 63);
  }

  std::string_view piece;
  std::uint64_t head;  // The first 8 bytes,
  std::uint64_t tail;  // and the last 8 of a longer piece.
  std::uint64_t hash;
};

WordPieceTable::WordPieceTable(std::span<const VocabularyEntry> vocabulary, std::string_view prefix)
    : filter_(std::size_t{1} << kFilterBits),
      sizes_(std::size_t{1} << kPrefixHashBits, kShortSizes) {
  const auto takes_part = [&](const VocabularyEntry& entry) {
    return entry.token.size() > prefix.size() && entry.token.starts_with(prefix);
  };
  const std::size_t count = std::count_if(vocabulary.begin(), vocabulary.end(), takes_part);
  slots_.resize(std::bit_ceil(2 * count + 2));

  std::string padded;
  for (const VocabularyEntry& entry : vocabulary) {
    if (!takes_part(entry)) continue;
    padded.assign(entry.token, prefix.size()).append(kOverread, '\0');
    const std::string_view piece(padded.data(), padded.size() - kOverread);
    const Key key(piece);
    filter_[key.filter_word()] |= key.filter_bits();
    Slot& slot = slots_[slot_for(key)];
    slot.head = key.head;
    slot.id = entry.id;
    slot.size = piece.size();
    slot.text = texts_.size() / kHeadBytes;
    if (slot.size != piece.size() || slot.text != texts_.size() / kHeadBytes) {
      fail<ModelError>("the vocabulary is too large, or token {} is over 255 bytes long", entry.id);
    }
    if (piece.size() > kHeadBytes) texts_.append(padded, 0, round_up(piece.size(), kHeadBytes));
    sizes_[prefix_hash(piece)] |= 1U << std::min(piece.size(), kLastSizeBit);
    longest_ = std::max(longest_, piece.size());
  }
}

// The piece's slot, or the free one where it would go.
inline std::size_t WordPieceTable::slot_for(const Key& key) const {
  const std::size_t size = key.piece.size();
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t i = key.hash >> std::countl_zero(mask);; i = (i + 1) & mask) {
    const Slot& slot = slots_[i];
    if (slot.size == 0) return i;
    if (slot.head != key.head || slot.size != size) continue;
    if (size <= kHeadBytes) return i;
    const char* const text = &texts_[slot.text * kHeadBytes];
    if (load(text + size - kHeadBytes) != key.tail) continue;
    if (size <= 2 * kHeadBytes || key.piece == std::string_view(text, size)) return i;
  }
}

WordPieceTable::Piece WordPieceTable::longest_piece(std::string_view word) const {
  const std::uint32_t sizes = sizes_[prefix_hash(word)];
  for (std::size_t size = std::min(word.size(), longest_); size > 0; --size) {
    if (size < kLastSizeBit) {
      size = std::bit_width(sizes & ((2U << size) - 1)) - 1;  // The next size worth trying.
    }
    const Key key({word.data(), size});
    if ((filter_[key.filter_word()] & key.filter_bits()) != key.filter_bits()) continue;
    const Slot& slot = slots_[slot_for(key)];
    if (slot.size != 0) return {slot.id, size};
  }
  return {};
}

}  // namespace mpnet

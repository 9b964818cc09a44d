#pragma once

#include <cstdint>
#include <span>

/// Characters as the `tokenizers` library sees them. Its tables are older than utf8proc's, and the
/// ids depend on them, so which characters have a property comes from unicode_tables.h, and only
/// what they map to comes from utf8proc.
namespace mpnet::unicode {

enum Property : std::uint8_t {
  kControl = 1,  ///< Deleted.
  kWhitespace = 2,
  kPunctuation = 4,
  kIdeograph = 8,
  kAccent = 16,  ///< A non-spacing mark.
  kDecomposes = 32,
  kCombines = 64,  ///< Has a place in canonical order.
  kHasLowercase = 128,
};

/// A byte of properties for every code point.
std::span<const std::uint8_t> property_table();

inline bool has(char32_t code, unsigned properties) {
  return (property_table()[code] & properties) != 0;
}

/// A character's replacement, which no mapping makes longer than this.
struct Expansion {
  char32_t codes[4];
  std::size_t count;
};

Expansion decompose(char32_t code);
Expansion lowercase(char32_t code);
int combining_class(char32_t code);

/// What PaddleNLP makes a word of its own, besides punctuation.
bool is_symbol(char32_t code);

/// What \w matches.
bool is_word_character(char32_t code);

}  // namespace mpnet::unicode

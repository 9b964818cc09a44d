#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "base/utf8.h"
#include "mpnet/tokenizer.h"
#include "text/unicode.h"

namespace mpnet {

/// Visits the words in a part of a UTF-8 text. Whitespace separates them, and each punctuation mark
/// is a word of its own if `kSeparators` includes punctuation.
template <unsigned kSeparators, class Visit>
void for_each_word(std::string_view text, Offsets part, const Visit& visit) {
  const std::uint8_t* const properties = unicode::property_table().data();
  std::size_t word_begin = part.begin;
  for (std::size_t at = part.begin; at < part.end;) {
    Utf8Character next{static_cast<unsigned char>(text[at]), 1};
    if (next.code >= 0x80) next = decode_utf8(text, at);
    const unsigned separator = properties[next.code] & kSeparators;
    if (separator != 0) {
      if (word_begin < at) visit(Offsets{word_begin, at});
      if (separator == unicode::kPunctuation) visit(Offsets{at, at + next.size});
      word_begin = at + next.size;
    }
    at += next.size;
  }
  if (word_begin < part.end) visit(Offsets{word_begin, part.end});
}

}  // namespace mpnet

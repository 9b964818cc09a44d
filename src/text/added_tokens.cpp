#include "text/added_tokens.h"

#include <algorithm>

#include "base/utf8.h"
#include "text/unicode.h"

namespace mpnet {
namespace {

bool touches_word(std::string_view text, Offsets place) {
  return (place.begin > 0 &&
          unicode::is_word_character(decode_utf8_before(text, place.begin).code)) ||
         (place.end < text.size() && unicode::is_word_character(decode_utf8(text, place.end).code));
}

}  // namespace

void AddedTokenFinder::add(AddedToken token) {
  if (token.content.empty()) return;
  const auto first = static_cast<unsigned char>(token.content.front());
  starts_token_[first] = true;
  std::vector<AddedToken>& tokens = by_first_byte_[first];
  const auto shorter = std::partition_point(
      tokens.begin(), tokens.end(),
      [&](const AddedToken& other) { return other.content.size() >= token.content.size(); });
  tokens.insert(shorter, std::move(token));
}

std::optional<AddedTokenFinder::Match> AddedTokenFinder::find(std::string_view text,
                                                              Offsets part) const {
  for (std::size_t at = part.begin; at < part.end; ++at) {
    const auto first = static_cast<unsigned char>(text[at]);
    if (!starts_token_[first]) continue;
    for (const AddedToken& token : by_first_byte_[first]) {
      if (!text.substr(at, part.end - at).starts_with(token.content)) continue;
      const Offsets place{at, at + token.content.size()};
      if (!token.single_word || !touches_word(text, place)) return Match{&token, place};
      at = place.end - 1;  // As in the reference, a refused match hides those that overlap it.
      break;
    }
  }
  return std::nullopt;
}

}  // namespace mpnet

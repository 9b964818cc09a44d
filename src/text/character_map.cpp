#include "text/character_map.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/utf8.h"

namespace mpnet {
namespace {

// A grapheme shorter than this is first looked up whole.
constexpr std::size_t kShortestSplit = 6;

// Each new character comes from the old one in its place, and any extra ones from the last.
void put(std::string_view text, Offsets old, std::string_view replacement, NormalizedText& out) {
  out.bytes += replacement;
  if (!out.track_origins) return;
  Offsets origin{old.begin, old.begin};
  for (const char byte : replacement) {
    if (!is_utf8_continuation(byte) && origin.end < old.end) {
      origin = {origin.end, origin.end + decode_utf8(text, origin.end).size};
    }
    out.origins.push_back(origin);
  }
}

}  // namespace

CharacterMap::CharacterMap(std::string_view compiled) {
  if (compiled.empty()) return;
  std::uint32_t size = 0;
  std::memcpy(&size, compiled.data(), std::min(sizeof size, compiled.size()));
  if (compiled.size() < sizeof size + size || size < sizeof size)
    fail<ModelError>("the tokenizer's 'precompiled_charsmap' is cut off");
  units_.resize(size / sizeof size);
  std::memcpy(units_.data(), compiled.data() + sizeof size, units_.size() * sizeof size);
  replacements_ = compiled.substr(sizeof size + size);
  if (first_invalid_utf8(replacements_) < replacements_.size())
    fail<ModelError>("the tokenizer's 'precompiled_charsmap' is damaged");
}

// That of the shortest key that the text starts with. The units are those of Darts-clone.
std::optional<std::string_view> CharacterMap::replacement_of(std::string_view text) const {
  const auto unit_at = [&](std::size_t i) { return i < units_.size() ? units_[i] : 0U; };
  const auto offset_of = [](std::uint32_t unit) {
    return std::size_t{unit >> 10} << ((unit & 0x200) >> 6);
  };
  std::size_t node = offset_of(unit_at(0));
  for (const unsigned char byte : text) {
    const std::uint32_t unit = unit_at(node ^= byte);
    if (byte == 0 || (unit & 0x800000FF) != byte) break;
    node ^= offset_of(unit);
    if ((unit & 0x100) == 0) continue;
    const std::size_t start = unit_at(node) & 0x7FFFFFFF;
    if (start >= replacements_.size() || is_utf8_continuation(replacements_[start])) break;
    return replacements_.c_str() + start;
  }
  return std::nullopt;
}

void CharacterMap::put_grapheme(std::string_view text, Offsets place, NormalizedText& out) const {
  if (place.size() < kShortestSplit) {
    if (const auto whole = replacement_of(text.substr(place.begin, place.size())))
      return put(text, place, *whole, out);
  }
  for (std::size_t at = place.begin; at < place.end;) {
    const std::string_view character = text.substr(at, decode_utf8(text, at).size);
    put(text, {at, at + character.size()}, replacement_of(character).value_or(character), out);
    at += character.size();
  }
}

void CharacterMap::normalize(std::string_view text, Offsets part, NormalizedText& out) const {
  out.bytes.clear();
  out.origins.clear();
  text = text.substr(0, part.end);
  std::size_t grapheme = part.begin;
  char32_t previous = 0;
  utf8proc_int32_t state = 0;
  for (std::size_t at = part.begin; at < part.end;) {
    const auto [code, size] = decode_utf8(text, at);
    if (size == 0) fail_as_not_utf8(text, at);
    const bool plain = previous < 0x80 && code < 0x80 && code != '\n';
    if (plain) state = 0;
    if (at > part.begin &&
        (plain || utf8proc_grapheme_break_stateful(static_cast<utf8proc_int32_t>(previous),
                                                   static_cast<utf8proc_int32_t>(code), &state))) {
      put_grapheme(text, {grapheme, at}, out);
      grapheme = at;
    }
    previous = code;
    at += size;
  }
  put_grapheme(text, {grapheme, part.end}, out);
}

}  // namespace mpnet

#include "tasks/spans.h"

#include <algorithm>

#include "base/utf8.h"
#include "text/tokenizer.h"
#include "text/unicode.h"

namespace mpnet {
namespace {

// Thai and Lao, Tibetan and Myanmar, Khmer, and kana.
bool is_written_without_spaces(char32_t code) {
  constexpr Offsets kScripts[] = {
      {0x0E00, 0x10A0}, {0x1780, 0x1800}, {0x3040, 0x3100}, {0xFF66, 0xFFA0}};
  return std::ranges::any_of(kScripts, [&](Offsets script) { return script.contains(code); });
}

}  // namespace

std::vector<std::size_t> word_starts(std::string_view text, const Pieces& pieces) {
  const auto separates = [](Utf8Character character) {
    return unicode::has(character.code, unicode::kPunctuation | unicode::kIdeograph) ||
           is_written_without_spaces(character.code);
  };
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const std::size_t at = pieces.offsets[i].begin;
    // A lone mark for a space lies on the same character as the piece after it.
    if (i == 0 || pieces.words[i] != pieces.words[i - 1] ||
        (at > pieces.offsets[i - 1].begin &&
         (separates(decode_utf8(text, at)) || separates(decode_utf8_before(text, at))))) {
      starts.push_back(i);
    }
  }
  return starts;
}

std::vector<std::size_t> first_pieces(const Pieces& pieces) {
  std::vector<std::size_t> starts;
  for (std::size_t p = 0; p < pieces.size(); ++p) {
    if (p == 0 || pieces.words[p] != pieces.words[p - 1]) starts.push_back(p);
  }
  return starts;
}

std::vector<Offsets> word_places(const Pieces& pieces, std::span<const std::size_t> starts) {
  std::vector<Offsets> words(starts.size());
  for (std::size_t w = 0; w < words.size(); ++w) {
    const std::size_t end = w + 1 < words.size() ? starts[w + 1] : pieces.size();
    words[w] = {pieces.offsets[starts[w]].begin, pieces.offsets[end - 1].end};
  }
  return words;
}

std::vector<TextSpan> spans_at(std::string_view text, std::vector<Offsets> places) {
  const auto blank = [](Utf8Character character) {
    return unicode::has(character.code, unicode::kWhitespace) ? character.size : 0;
  };
  std::vector<TextSpan> spans;
  for (auto& [begin, end] : places) {
    while (begin < end && blank(decode_utf8(text, begin)) > 0)
      begin += blank(decode_utf8(text, begin));
    while (begin < end && blank(decode_utf8_before(text, end)) > 0)
      end -= blank(decode_utf8_before(text, end));
    spans.push_back({std::string(text.substr(begin, end - begin)), {begin, end}, {}});
  }
  convert_to_code_points(text, places);
  for (std::size_t i = 0; i < spans.size(); ++i) spans[i].characters = places[i];
  return spans;
}

}  // namespace mpnet

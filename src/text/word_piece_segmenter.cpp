#include "base/utf8.h"
#include "text/segmenter.h"
#include "text/words.h"

namespace mpnet {
namespace {

// BERT's normaliser and words, and the longest piece first.
class WordPieceSegmenter final : public Segmenter {
 public:
  explicit WordPieceSegmenter(const TokenizerSpec& spec)
      : spec_(spec),
        first_pieces_(spec.vocabulary, ""),
        later_pieces_(spec.vocabulary, spec.continuation_prefix) {}

  void normalize(std::string_view text, Offsets part, NormalizedText& out) const override {
    mpnet::normalize(text, part, spec_.normalizer, out);
  }

  void split(const NormalizedText& text, Offsets part, Pieces& out) const override {
    for_each_word<unicode::kWhitespace | unicode::kPunctuation>(
        text.bytes, part, [&](Offsets word) {
          spec_.split_symbols ? push_around_symbols(text, word, out) : push_word(text, word, out);
        });
  }

  // It must end a word, and be left alone by the normaliser but for spaces.
  bool can_cut_before(char32_t code) const override {
    using namespace unicode;
    const bool spaced =
        has(code, kWhitespace) || (spec_.normalizer.space_ideographs && has(code, kIdeograph));
    return (spaced || (has(code, kPunctuation) && !is_word_character(code))) &&
           !has(code, kControl | kDecomposes);
  }

  std::string join(std::span<const std::string_view> tokens) const override {
    constexpr std::string_view kAttached[] = {".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re"};
    std::string text;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      std::string_view token = tokens[i];
      if (i > 0 && token.starts_with(spec_.continuation_prefix)) {
        token.remove_prefix(spec_.continuation_prefix.size());
      } else if (i > 0 && std::ranges::none_of(
                              kAttached, [&](auto start) { return token.starts_with(start); })) {
        text += ' ';
      }
      text += token;
    }
    return text;
  }

 private:
  void push_around_symbols(const NormalizedText& text, Offsets word, Pieces& out) const {
    for (std::size_t at = word.begin; at < word.end;) {
      const auto [code, size] = decode_utf8(text.bytes, at);
      if (unicode::is_symbol(code)) {
        if (word.begin < at) push_word(text, {word.begin, at}, out);
        push_word(text, {at, at + size}, out);
        word.begin = at + size;
      }
      at += size;
    }
    if (word.begin < word.end) push_word(text, word, out);
  }

  void push_word(const NormalizedText& text, Offsets word, Pieces& out) const {
    push_pieces(text, word, out);
    ++out.word;
  }

  // A word that is too long, or that has any part with no piece, is unknown as a whole.
  void push_pieces(const NormalizedText& text, Offsets word, Pieces& out) const {
    const std::string_view bytes(text.bytes.data() + word.begin, word.size());
    const std::size_t before = out.size();
    std::size_t at = 0;
    if (bytes.size() <= spec_.longest_word || count_code_points(bytes) <= spec_.longest_word) {
      for (const WordPieceTable* table = &first_pieces_;; table = &later_pieces_) {
        const auto [id, size] = table->longest_piece({bytes.data() + at, bytes.size() - at});
        if (size == 0) break;
        out.push(id, text.origin_of({word.begin + at, word.begin + at + size}));
        at += size;
        if (at == bytes.size()) return;
      }
    }
    out.shorten(before);
    out.push(spec_.ids.unknown, text.origin_of(word));
  }

  const TokenizerSpec& spec_;
  WordPieceTable first_pieces_;
  WordPieceTable later_pieces_;
};

}  // namespace

std::unique_ptr<Segmenter> make_word_piece_segmenter(const TokenizerSpec& spec) {
  return std::make_unique<WordPieceSegmenter>(spec);
}

}  // namespace mpnet

#include "text/tokenizer.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/utf8.h"
#include "text/unicode.h"
#include "text/words.h"

namespace mpnet {
namespace {

constexpr std::size_t kChunkBytes = 2048;

// Visits the added tokens in a part of a text, and the stretches around them, in order.
template <class OnStretch, class OnToken>
void split_on(const AddedTokenFinder& finder, std::string_view text, Offsets part,
              const OnStretch& on_stretch, const OnToken& on_token) {
  while (const auto match = finder.find(text, part)) {
    on_stretch(Offsets{part.begin, match->place.begin});
    on_token(*match->token, match->place);
    part.begin = match->place.end;
  }
  on_stretch(part);
}

// Offsets ascend, but for a few that step back, so a cursor that moves both ways takes linear time.
void convert_to_code_points(std::string_view text, std::vector<Offsets>& offsets) {
  std::size_t byte = 0;
  std::size_t code_point = 0;
  const auto move_to = [&](std::size_t target) {
    for (; byte < target; ++byte) code_point += is_utf8_continuation(text[byte]) ? 0 : 1;
    for (; byte > target; --byte) code_point -= is_utf8_continuation(text[byte - 1]) ? 0 : 1;
    return code_point;
  };
  for (Offsets& place : offsets) place = {move_to(place.begin), move_to(place.end)};
}

// Keeps `keep` of the items after the first.
template <class T>
void truncate(std::vector<T>& items, std::size_t keep, bool from_left) {
  if (items.empty()) return;
  if (from_left) items.erase(items.begin() + 1, items.end() - static_cast<std::ptrdiff_t>(keep));
  items.resize(1 + keep);
}

}  // namespace

// The state of one text's encoding.
class Tokenizer::Pass {
 public:
  Pass(const Tokenizer& tokenizer, std::string_view text, bool with_offsets, Encoding& out)
      : tokenizer_(tokenizer),
        text_(text),
        normalized_{.bytes = {}, .track_origins = with_offsets},
        out_(out) {}

  void push(std::int32_t id, Offsets place) {
    out_.ids.push_back(id);
    if (normalized_.track_origins) out_.offsets.push_back(place);
  }

  void encode_chunk(Offsets chunk) {
    split_on(
        tokenizer_.raw_tokens_, text_, chunk, [&](Offsets stretch) { encode_stretch(stretch); },
        [&](const AddedToken& token, Offsets place) { push_added(token, place); });
  }

 private:
  void encode_stretch(Offsets stretch) {
    normalize(text_, stretch, tokenizer_.spec_.normalizer, normalized_);
    const std::size_t size = normalized_.bytes.size();
    normalized_.bytes.append(WordPieceTable::kOverread, '\0');
    const std::string_view bytes(normalized_.bytes.data(), size);
    split_on(
        tokenizer_.normalized_tokens_, bytes, {0, size},
        [&](Offsets words) {
          for_each_word(bytes, words, [&](Offsets word) { push_pieces(word); });
        },
        [&](const AddedToken& token, Offsets place) { push_added(token, origin_of(place)); });
  }

  Offsets origin_of(Offsets place) const {
    if (!normalized_.track_origins) return {};
    return {normalized_.origins[place.begin].begin, normalized_.origins[place.end - 1].end};
  }

  // A word that is too long, or that has any part with no piece, is unknown as a whole.
  void push_pieces(Offsets word) {
    const std::string_view bytes(normalized_.bytes.data() + word.begin, word.end - word.begin);
    const std::size_t longest = tokenizer_.spec_.longest_word;
    const std::size_t before = out_.ids.size();
    std::size_t at = 0;
    if (bytes.size() <= longest || count_code_points(bytes) <= longest) {
      for (const WordPieceTable* table = &tokenizer_.first_pieces_;;
           table = &tokenizer_.later_pieces_) {
        const auto [id, size] = table->longest_piece({bytes.data() + at, bytes.size() - at});
        if (size == 0) break;
        push(id, origin_of({word.begin + at, word.begin + at + size}));
        at += size;
        if (at == bytes.size()) return;
      }
    }
    out_.ids.resize(before);
    if (normalized_.track_origins) out_.offsets.resize(before);
    push(tokenizer_.spec_.unknown_id, origin_of(word));
  }

  void push_added(const AddedToken& token, Offsets place) {
    if (normalized_.track_origins && !tokenizer_.spec_.trim_offsets) {
      while (token.lstrip && place.begin > out_.offsets.back().end) {
        const auto [code, size] = decode_utf8_before(text_, place.begin);
        if (!unicode::has(code, unicode::kWhitespace)) break;
        place.begin -= size;
      }
      while (token.rstrip && place.end < text_.size()) {
        const auto [code, size] = decode_utf8(text_, place.end);
        if (!unicode::has(code, unicode::kWhitespace)) break;
        place.end += size;
      }
    }
    push(token.id, place);
  }

  const Tokenizer& tokenizer_;
  std::string_view text_;
  NormalizedText normalized_;
  Encoding& out_;
};

Tokenizer::Tokenizer(TokenizerSpec spec)
    : spec_(std::move(spec)),
      first_pieces_(spec_.vocabulary, ""),
      later_pieces_(spec_.vocabulary, spec_.continuation_prefix) {
  const auto name = [&](std::size_t id, std::string_view token) {
    if (id >= tokens_.size()) tokens_.resize(id + 1);
    tokens_[id] = token;
  };
  for (const auto& [token, id] : spec_.vocabulary) name(id, token);

  for (const AddedToken& listed : spec_.added_tokens) {
    name(listed.id, listed.content);
    AddedToken token = listed;
    if (token.normalized) {
      NormalizedText normalized;
      normalize(listed.content, {0, listed.content.size()}, spec_.normalizer, normalized);
      token.content = normalized.bytes;
    }
    for (std::size_t at = 1; at < token.content.size(); ++at) {
      inside_added_tokens_.insert(decode_utf8(token.content, at).code);
    }
    longest_added_token_ = std::max(longest_added_token_, token.content.size());
    (token.normalized ? normalized_tokens_ : raw_tokens_).add(std::move(token));
  }
}

// Only printable ASCII is easy to rule out, since anything else may vanish or change shape.
bool Tokenizer::may_be_inside_added_token(std::string_view before) const {
  before.remove_prefix(before.size() - std::min(before.size(), longest_added_token_));
  return std::any_of(before.begin(), before.end(), [&](unsigned char byte) {
    const unsigned char lower = byte >= 'A' && byte <= 'Z' ? byte + ' ' : byte;
    return byte < ' ' || byte > '~' || raw_tokens_.any_starts_with(byte) ||
           normalized_tokens_.any_starts_with(byte) || normalized_tokens_.any_starts_with(lower);
  });
}

// Whether a text can be cut before this character with no effect on its tokens: it must end a word,
// be left alone by the normaliser but for spaces, and continue no added token.
bool Tokenizer::can_cut(std::string_view before, char32_t code) const {
  using namespace unicode;
  const bool spaced =
      has(code, kWhitespace) || (spec_.normalizer.space_ideographs && has(code, kIdeograph));
  if (!spaced && (!has(code, kPunctuation) || is_word_character(code))) return false;
  if (has(code, kControl | kDecomposes)) return false;
  const bool continues_token =
      inside_added_tokens_.contains(code) || (spaced && inside_added_tokens_.contains(U' '));
  return !continues_token || !may_be_inside_added_token(before);
}

std::size_t Tokenizer::chunk_end(std::string_view text, std::size_t begin) const {
  for (std::size_t at = begin + kChunkBytes; at < text.size(); ++at) {
    const auto [code, size] = decode_utf8(text, at);
    if (size != 0 && can_cut(text.substr(0, at), code)) return at;
  }
  return text.size();
}

Encoding Tokenizer::encode(std::string_view text, const TokenizeOptions& options) const {
  const std::size_t limit = options.max_length.value_or(std::numeric_limits<std::size_t>::max());
  if (limit < kSpecialTokens) {
    fail<InputError>("the maximum length is {}, but <s> and </s> alone take 2 tokens", limit);
  }

  Encoding encoding;
  encoding.ids.reserve(std::min(text.size(), kChunkBytes) / 3 + 8);
  Pass pass(*this, text, options.offsets != OffsetUnit::none, encoding);
  pass.push(spec_.first_id, {});
  const auto over_limit = [&] { return encoding.ids.size() >= limit; };  // </s> is still to come.
  for (std::size_t begin = 0; begin < text.size() && (spec_.truncate_left || !over_limit());) {
    const std::size_t end = chunk_end(text, begin);
    pass.encode_chunk({begin, end});
    begin = end;
  }

  encoding.truncated = over_limit();
  if (encoding.truncated) {
    truncate(encoding.ids, limit - kSpecialTokens, spec_.truncate_left);
    truncate(encoding.offsets, limit - kSpecialTokens, spec_.truncate_left);
  }
  if (options.offsets == OffsetUnit::code_points) convert_to_code_points(text, encoding.offsets);
  pass.push(spec_.last_id, {});
  return encoding;
}

std::string_view Tokenizer::token(std::int32_t id) const {
  if (id < 0 || static_cast<std::size_t>(id) >= tokens_.size()) {
    fail<InputError>("id {} is outside the vocabulary of {} tokens", id, tokens_.size());
  }
  return tokens_[id];
}

}  // namespace mpnet

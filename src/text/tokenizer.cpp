#include "text/tokenizer.h"

#include <algorithm>

#include "base/fail.h"
#include "base/utf8.h"
#include "text/unicode.h"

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

}  // namespace

// Offsets ascend, but for a few that step back, so a cursor that moves both ways takes linear time.
void convert_to_code_points(std::string_view text, std::span<Offsets> offsets) {
  std::size_t byte = 0;
  std::size_t code_point = 0;
  const auto move_to = [&](std::size_t target) {
    for (; byte < target; ++byte) code_point += is_utf8_continuation(text[byte]) ? 0 : 1;
    for (; byte > target; --byte) code_point -= is_utf8_continuation(text[byte - 1]) ? 0 : 1;
    return code_point;
  };
  for (Offsets& place : offsets) place = {move_to(place.begin), move_to(place.end)};
}

// The state of one text's encoding.
class Tokenizer::Pass {
 public:
  Pass(const Tokenizer& tokenizer, std::string_view text, Pieces& out)
      : tokenizer_(tokenizer),
        text_(text),
        normalized_{.bytes = {}, .track_origins = out.with_offsets},
        out_(out),
        first_piece_(out.size()) {}

  void encode_chunk(Offsets chunk) {
    split_on(
        tokenizer_.raw_tokens_, text_, chunk, [&](Offsets stretch) { encode_stretch(stretch); },
        [&](const AddedToken& token, Offsets place) { push_added(token, place); });
  }

 private:
  void encode_stretch(Offsets stretch) {
    const Segmenter& segmenter = *tokenizer_.segmenter_;
    segmenter.normalize(text_, stretch, normalized_);
    const std::size_t size = normalized_.bytes.size();
    normalized_.bytes.append(WordPieceTable::kOverread, '\0');
    split_on(
        tokenizer_.normalized_tokens_, {normalized_.bytes.data(), size}, {0, size},
        [&](Offsets words) { segmenter.split(normalized_, words, out_); },
        [&](const AddedToken& token, Offsets place) {
          push_added(token, normalized_.origin_of(place));
        });
  }

  void push_added(const AddedToken& token, Offsets place) {
    if (out_.with_offsets && !tokenizer_.spec_.trim_offsets) {
      const std::size_t taken = out_.size() > first_piece_ ? out_.offsets.back().end : 0;
      while (token.lstrip && place.begin > taken) {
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
    out_.push(token.id, place);
    ++out_.word;
  }

  const Tokenizer& tokenizer_;
  std::string_view text_;
  NormalizedText normalized_;
  Pieces& out_;
  std::size_t first_piece_;
};

Tokenizer::Tokenizer(TokenizerSpec spec)
    : spec_(std::move(spec)),
      segmenter_(spec_.unigram ? make_unigram_segmenter(spec_, *spec_.unigram)
                               : make_word_piece_segmenter(spec_)) {
  const auto name = [&](std::size_t id, std::string_view token) {
    if (id >= tokens_.size()) tokens_.resize(id + 1);
    tokens_[id] = token;
  };
  for (const auto& [token, id] : spec_.vocabulary) name(id, token);

  for (const AddedToken& listed : spec_.added_tokens) {
    name(listed.id, listed.content);
    if (listed.special) special_ids_.insert(listed.id);
    AddedToken token = listed;
    if (token.normalized) {
      NormalizedText normalized;
      segmenter_->normalize(listed.content, {0, listed.content.size()}, normalized);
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

// Whether a text can be cut before this character with no effect on its tokens. The normaliser may
// put a space there.
bool Tokenizer::can_cut(std::string_view before, char32_t code) const {
  if (!segmenter_->can_cut_before(code)) return false;
  const bool continues_token =
      inside_added_tokens_.contains(code) || inside_added_tokens_.contains(U' ');
  return !continues_token || !may_be_inside_added_token(before);
}

std::size_t Tokenizer::chunk_end(std::string_view text, std::size_t begin) const {
  for (std::size_t at = begin + kChunkBytes; at < text.size(); ++at) {
    const auto [code, size] = decode_utf8(text, at);
    if (size != 0 && can_cut(text.substr(0, at), code)) return at;
  }
  return text.size();
}

void Tokenizer::append_pieces(std::string_view text, OffsetUnit offsets, std::size_t enough,
                              Pieces& out) const {
  const std::size_t before = out.size();
  Pass pass(*this, text, out);
  for (std::size_t begin = 0; begin < text.size() && out.size() <= enough;) {
    const std::size_t end = chunk_end(text, begin);
    pass.encode_chunk({begin, end});
    begin = end;
  }
  if (offsets == OffsetUnit::code_points)
    convert_to_code_points(text, std::span(out.offsets).subspan(before));
}

Pieces Tokenizer::split(const TokenizerInput::Text& text, OffsetUnit offsets, bool word_ids,
                        std::size_t enough) const {
  Pieces out{.with_offsets = offsets != OffsetUnit::none, .with_words = word_ids};
  if (const auto* whole = std::get_if<std::string_view>(&text)) {
    out.ids.reserve(std::min(whole->size(), kChunkBytes) / 3 + 8);
    append_pieces(*whole, offsets, enough, out);
    return out;
  }
  const Texts& words = std::get<Words>(text).words;
  for (std::size_t w = 0; w < words.size() && out.size() <= enough; ++w) {
    const std::size_t before = out.words.size();
    append_pieces(words[w], offsets, enough, out);
    std::ranges::fill(std::span(out.words).subspan(before), static_cast<std::int32_t>(w));
  }
  return out;
}

std::string Tokenizer::decode(std::span<const std::int32_t> ids, bool skip_special) const {
  std::vector<std::string_view> tokens;
  for (const std::int32_t id : ids) {
    if (!skip_special || !is_special(id)) tokens.push_back(token(id));
  }
  return segmenter_->join(tokens);
}

std::int32_t Tokenizer::id_of(std::string_view token) const {
  std::call_once(ids_made_, [&] {
    for (const auto& entry : spec_.vocabulary) ids_[entry.token] = entry.id;
    for (const AddedToken& added : spec_.added_tokens) ids_[added.content] = added.id;
  });
  const auto found = ids_.find(token);
  return found == ids_.end() ? spec_.ids.unknown : found->second;
}

std::int32_t Tokenizer::mask_id() const {
  if (!spec_.ids.mask) fail<ModelError>("the model's tokenizer has no mask token");
  return *spec_.ids.mask;
}

std::string_view Tokenizer::token(std::int32_t id) const {
  if (id < 0 || static_cast<std::size_t>(id) >= tokens_.size()) {
    fail<InputError>("id {} is outside the vocabulary of {} tokens", id, tokens_.size());
  }
  return tokens_[id];
}

}  // namespace mpnet

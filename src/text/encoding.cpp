#include "text/encoding.h"

#include <algorithm>

#include "base/fail.h"
#include "base/integers.h"
#include "base/names.h"
#include "base/position_ids.h"

namespace mpnet {
namespace {

// Windows may hold this many tokens, or this many times their texts' if that is more. A pair has a
// window for each combination of its texts' windows, which grows with the square of the length.
constexpr double kMostWindowTokens = 4e6;
constexpr double kMostRepetition = 16;
constexpr std::size_t kLongestPadding = 1 << 20;

// The tokens that are left for the texts, or all of them if nothing is to be cut.
std::size_t budget_of(const TokenizeOptions& options, bool pair) {
  if (!options.max_length || options.truncation == Truncation::none) return Tokenizer::kAll;
  const std::size_t special = options.add_special_tokens ? special_token_count(pair) : 0;
  if (*options.max_length < special) {
    fail<InputError>("the maximum length is {}, but <s> and </s> alone take {} tokens",
                     *options.max_length, special);
  }
  return *options.max_length - special;
}

// How many tokens each text keeps.
std::pair<std::size_t, std::size_t> shares_of(std::size_t first, std::size_t second,
                                              std::size_t budget, Truncation truncation) {
  if (first + second <= budget) return {first, second};
  if (truncation == Truncation::longest_first || budget == 0) {
    const std::size_t shorter = std::min({first, second, budget / 2});
    return first > second ? std::pair(budget - shorter, shorter)
                          : std::pair(shorter, budget - shorter);
  }
  const bool cut_first = truncation == Truncation::only_first;
  const std::size_t kept = cut_first ? second : first;
  if (kept >= budget) {
    fail<InputError>("only the {} text may be cut, but the maximum length leaves no room for it",
                     cut_first ? "first" : "second");
  }
  return cut_first ? std::pair(budget - kept, kept) : std::pair(kept, budget - kept);
}

std::vector<Offsets> windows_of(const TokenizerSpec& spec, std::size_t count, std::size_t length,
                                const TokenizeOptions& options) {
  std::vector<Offsets> windows = options.overflow ? windows_over(count, length, options.stride)
                                                  : std::vector{Offsets{0, length}};
  if (options.truncate_left.value_or(spec.truncate_left)) {
    for (Offsets& window : windows) window = {count - window.end, count - window.begin};
  }
  return windows;
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& from, Offsets part) {
  if (!from.empty()) to.insert(to.end(), from.data() + part.begin, from.data() + part.end);
}

// Adds one text of an encoding, between `opening` and </s>, and gives the place of its tokens.
Offsets append_text(const Pieces& pieces, Offsets window, std::int32_t opening,
                    const TokenizerSpec& spec, const TokenizeOptions& options, Encoding& out) {
  const auto add_special = [&](std::int32_t id) {
    if (!options.add_special_tokens) return;
    out.ids.push_back(id);
    if (pieces.with_offsets) out.offsets.emplace_back();
    if (pieces.with_words) out.word_ids.push_back(Encoding::kNone);
  };
  add_special(opening);
  const Offsets place{out.ids.size(), out.ids.size() + window.size()};
  append(out.ids, pieces.ids, window);
  append(out.offsets, pieces.offsets, window);
  append(out.word_ids, pieces.words, window);
  add_special(spec.ids.eos);
  return place;
}

void pad_to(std::size_t length, bool left, const TokenizeOptions& options, Encoding& encoding) {
  for (Encoding& window : encoding.overflowing) pad_to(length, left, options, window);
  const std::size_t missing = length - std::min(length, encoding.ids.size());
  const auto fill = [&](auto& values, auto value) {
    values.insert(left ? values.begin() : values.end(), missing, value);
  };
  fill(encoding.ids, encoding.pad_id);
  if (options.offsets != OffsetUnit::none) fill(encoding.offsets, Offsets{});
  if (options.word_ids) fill(encoding.word_ids, Encoding::kNone);
  for (Offsets* place : {&encoding.first, &encoding.second, &encoding.unpadded}) {
    if (left) *place = {place->begin + missing, place->end + missing};
  }
}

template <class Element>
std::vector<std::int32_t> for_each_id(const Encoding& encoding, Element element) {
  std::vector<std::int32_t> values(encoding.ids.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = element(i);
  return values;
}

}  // namespace

Truncation parse_truncation(std::string_view name) {
  constexpr Names<Truncation, 5> kNames{{{"longest_first", Truncation::longest_first},
                                         {"only_first", Truncation::only_first},
                                         {"only_second", Truncation::only_second},
                                         {"none", Truncation::none},
                                         {"do_not_truncate", Truncation::none}}};
  return value_named<InputError>(kNames, name, "the truncation");
}

Padding parse_padding(std::string_view name) {
  constexpr Names<Padding, 4> kNames{{{"longest", Padding::longest},
                                      {"max_length", Padding::max_length},
                                      {"none", Padding::none},
                                      {"do_not_pad", Padding::none}}};
  return value_named<InputError>(kNames, name, "the padding");
}

void require_pairs(std::size_t firsts, std::size_t seconds) {
  if (firsts != seconds) fail<InputError>("{} texts cannot be paired with {}", firsts, seconds);
}

void require_stride_below(std::size_t overlap, std::size_t length) {
  if (overlap < length) return;
  fail<InputError>(
      "the stride is {}, but must be less than the {} tokens that a window has room for", overlap,
      length);
}

std::vector<Offsets> windows_over(std::size_t count, std::size_t length, std::size_t overlap) {
  if (count > length) require_stride_below(overlap, length);
  std::vector<Offsets> windows{{0, std::min(count, length)}};
  while (windows.back().end < count) {
    const std::size_t begin = windows.back().end - overlap;
    windows.push_back({begin, std::min(count, begin + length)});
  }
  return windows;
}

Encoding cut_and_wrap(const TokenizerSpec& spec, const Pieces& first, const Pieces* second,
                      const TokenizeOptions& options) {
  const std::size_t second_size = second == nullptr ? 0 : second->size();
  const auto shares = shares_of(first.size(), second_size, budget_of(options, second != nullptr),
                                options.truncation);
  const std::vector<Offsets> firsts = windows_of(spec, first.size(), shares.first, options);
  const std::vector<Offsets> seconds = windows_of(spec, second_size, shares.second, options);
  const double windows = static_cast<double>(firsts.size()) * static_cast<double>(seconds.size());
  const double limit = std::max(kMostWindowTokens,
                                kMostRepetition * static_cast<double>(first.size() + second_size));
  if (windows * static_cast<double>(shares.first + shares.second + 4) > limit) {
    fail<InputError>(
        "its {:.0f} windows would hold more than {:.0f} tokens; lower the stride, or cut only one "
        "text of the pair",
        windows, limit);
  }

  const auto wrap = [&](Offsets a, Offsets b) {
    Encoding out;
    out.ids.reserve(a.size() + b.size() + special_token_count(true));
    out.first = append_text(first, a, spec.ids.bos, spec, options, out);
    if (second != nullptr) out.second = append_text(*second, b, spec.ids.eos, spec, options, out);
    out.unpadded = {0, out.ids.size()};
    out.pad_id = spec.ids.pad.value_or(Encoding::kNone);
    out.truncated = a.size() + b.size() < first.size() + second_size;
    return out;
  };
  // In the reference's order: the first text's first window comes last.
  Encoding encoding = wrap(firsts[0], seconds[0]);
  for (const Offsets a : std::span(firsts).subspan(1)) {
    for (const Offsets b : seconds) encoding.overflowing.push_back(wrap(a, b));
  }
  for (const Offsets b : std::span(seconds).subspan(1))
    encoding.overflowing.push_back(wrap(firsts[0], b));
  return encoding;
}

Encoding encode(const Tokenizer& tokenizer, const TokenizerInput& input,
                const TokenizeOptions& options) {
  const std::size_t budget = budget_of(options, input.second.has_value());
  const bool left = options.truncate_left.value_or(tokenizer.spec().truncate_left);
  const std::size_t enough = options.overflow || left ? Tokenizer::kAll : budget;
  const auto split = [&](const TokenizerInput::Text& text, std::size_t count) {
    return tokenizer.split(text, options.offsets, options.word_ids, count);
  };
  Pieces first = split(input.first, enough);
  if (!input.second) return cut_and_wrap(tokenizer.spec(), first, nullptr, options);
  Pieces second = split(*input.second, enough);
  // An odd token goes to the longer text, so here their whole lengths matter.
  if (budget % 2 == 1 && std::min(first.size(), second.size()) > enough) {
    const auto length = [&](const auto& text) {
      return tokenizer.split(text, OffsetUnit::none, false).size();
    };
    const bool first_is_longer = length(input.first) > length(*input.second);
    first.shorten(enough + (first_is_longer ? 1 : 0));
    second.shorten(enough);
  }
  return cut_and_wrap(tokenizer.spec(), first, &second, options);
}

void pad(const TokenizerSpec& spec, std::span<Encoding> encodings, const TokenizeOptions& options) {
  if (options.padding == Padding::none) return;
  if (!spec.ids.pad) fail<InputError>("this tokenizer has no token to pad with");
  if (options.padding == Padding::max_length && !options.max_length)
    fail<InputError>("padding to the maximum length needs one to be given");
  std::size_t length = options.padding == Padding::max_length ? *options.max_length : 0;
  if (options.pad_to_multiple_of == 0 ||
      std::max(length, options.pad_to_multiple_of) > kLongestPadding) {
    fail<InputError>("a length or a multiple to pad to must be from 1 to {}", kLongestPadding);
  }
  if (options.padding == Padding::longest) {
    for (const Encoding& encoding : encodings) length = std::max(length, encoding.ids.size());
  }
  for (Encoding& encoding : encodings)
    pad_to(round_up(length, options.pad_to_multiple_of), options.pad_left.value_or(spec.pad_left),
           options, encoding);
}

std::vector<std::int32_t> Encoding::attention_mask() const {
  return for_each_id(*this, [&](std::size_t i) { return unpadded.contains(i) ? 1 : 0; });
}

std::vector<std::int32_t> Encoding::special_tokens_mask() const {
  return for_each_id(
      *this, [&](std::size_t i) { return first.contains(i) || second.contains(i) ? 0 : 1; });
}

std::vector<std::int32_t> Encoding::sequence_ids() const {
  return for_each_id(*this, [&](std::size_t i) {
    return first.contains(i) ? 0 : second.contains(i) ? 1 : kNone;
  });
}

std::vector<std::int32_t> Encoding::position_ids() const {
  std::vector<std::int32_t> positions;
  append_position_ids(ids, pad_id, positions);
  return positions;
}

}  // namespace mpnet

#pragma once

#include <span>
#include <vector>

#include "text/tokenizer.h"

namespace mpnet {

/// <s> and </s> for each text.
constexpr std::size_t special_token_count(bool pair) { return pair ? 4 : 2; }

/// Throws InputError unless two lists of texts can be paired off.
void require_pairs(std::size_t firsts, std::size_t seconds);

/// Splits, cuts and wraps, but does not pad. It reads no further than the length limit needs.
Encoding encode(const Tokenizer& tokenizer, const TokenizerInput& input,
                const TokenizeOptions& options);

/// The same from pieces. `second` may be null.
Encoding cut_and_wrap(const TokenizerSpec& spec, const Pieces& first, const Pieces* second,
                      const TokenizeOptions& options);

void pad(const TokenizerSpec& spec, std::span<Encoding> encodings, const TokenizeOptions& options);

/// Throws InputError unless windows of this length that overlap so would move on.
void require_stride_below(std::size_t overlap, std::size_t length);

/// Covers `count` tokens with at least one window of up to `length`. Each repeats `overlap` tokens
/// of the one before, which must be fewer than `length` if there are several.
std::vector<Offsets> windows_over(std::size_t count, std::size_t length, std::size_t overlap);

}  // namespace mpnet

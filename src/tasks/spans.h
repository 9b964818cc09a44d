#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "mpnet/tasks.h"
#include "text/pieces.h"

namespace mpnet {

/// The pieces that start a word, given byte offsets and word ids. Unigram's own words run from
/// space to space, so a word also ends at punctuation, and at each piece of a script that has no
/// spaces.
std::vector<std::size_t> word_starts(std::string_view text, const Pieces& pieces);

/// The same for a text that came as words.
std::vector<std::size_t> first_pieces(const Pieces& pieces);

/// The bytes of the word that begins at each of `starts`.
std::vector<Offsets> word_places(const Pieces& pieces, std::span<const std::size_t> starts);

/// Each place, in bytes, loses any whitespace at its ends.
std::vector<TextSpan> spans_at(std::string_view text, std::vector<Offsets> places);

}  // namespace mpnet

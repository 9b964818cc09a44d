#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/tokenizer.h"

namespace mpnet {

/// The steps of BERT's normaliser, in the order they apply.
struct NormalizerOptions {
  bool clean_text = true;  ///< Delete control characters, and turn whitespace into spaces.
  bool space_ideographs = true;
  bool strip_accents = true;
  bool lowercase = true;
};

struct NormalizedText {
  std::string bytes;
  bool track_origins = false;
  std::vector<Offsets> origins{};  ///< For each byte, the character that it came from.
};

/// Replaces the contents of `out` with a part of `text`, normalised. Throws InputError if that part
/// is not UTF-8.
void normalize(std::string_view text, Offsets part, const NormalizerOptions& options,
               NormalizedText& out);

}  // namespace mpnet

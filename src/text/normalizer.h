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
  /// Where a part of `bytes` came from, if origins are tracked.
  Offsets origin_of(Offsets part) const {
    return track_origins ? Offsets{origins[part.begin].begin, origins[part.end - 1].end}
                         : Offsets{};
  }

  std::string bytes;
  bool track_origins = false;
  std::vector<Offsets> origins{};  ///< For each byte, the character that it came from.
};

/// Throws InputError for the byte at `at`.
[[noreturn]] void fail_as_not_utf8(std::string_view text, std::size_t at);

/// Replaces the contents of `out` with a part of `text`, normalised. Throws InputError if that part
/// is not UTF-8.
void normalize(std::string_view text, Offsets part, const NormalizerOptions& options,
               NormalizedText& out);

}  // namespace mpnet

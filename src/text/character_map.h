#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/normalizer.h"

namespace mpnet {

/// SentencePiece's precompiled normaliser, as the `tokenizers` library applies it.
class CharacterMap {
 public:
  /// The bytes are a length, a double-array trie of that many bytes, and NUL-terminated
  /// replacements. With none, nothing is replaced. Throws ModelError if they are not of that form.
  explicit CharacterMap(std::string_view compiled);

  /// Replaces the contents of `out`. Throws InputError if that part is not UTF-8.
  void normalize(std::string_view text, Offsets part, NormalizedText& out) const;

 private:
  std::optional<std::string_view> replacement_of(std::string_view text) const;
  void put_grapheme(std::string_view text, Offsets place, NormalizedText& out) const;

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace mpnet

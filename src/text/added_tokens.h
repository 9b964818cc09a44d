#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/tokenizer.h"

namespace mpnet {

/// A token that is found in a text as a whole, before the text is split into words.
struct AddedToken {
  std::string content;
  std::int32_t id = 0;
  bool special = false;      ///< Decoding can leave it out.
  bool normalized = false;   ///< It is sought in the normalised text rather than the raw one.
  bool single_word = false;  ///< It does not count inside a word.
  bool lstrip = false;       ///< Its offsets take in the whitespace before it,
  bool rstrip = false;       ///< or after it.
};

class AddedTokenFinder {
 public:
  struct Match {
    const AddedToken* token;
    Offsets place;
  };

  void add(AddedToken token);

  /// The leftmost match inside `part` of the text, and of those the longest.
  std::optional<Match> find(std::string_view text, Offsets part) const;

  bool any_starts_with(unsigned char byte) const { return starts_token_[byte]; }

 private:
  std::array<bool, 256> starts_token_{};
  std::array<std::vector<AddedToken>, 256> by_first_byte_;  // Each the longest first.
};

}  // namespace mpnet

#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/tokenizer.h"
#include "text/tokenizer_spec.h"

namespace mpnet {

/// Text to ids: added tokens, normalisation, words, and WordPiece, as the `tokenizers` library does
/// them. It works through a text in chunks, and stops at the one that passes the length limit.
class Tokenizer {
 public:
  static constexpr std::size_t kSpecialTokens = 2;  ///< <s> and </s>

  explicit Tokenizer(TokenizerSpec spec);
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;

  Encoding encode(std::string_view text, const TokenizeOptions& options) const;

  std::string_view token(std::int32_t id) const;
  std::size_t id_count() const { return tokens_.size(); }

 private:
  class Pass;

  bool may_be_inside_added_token(std::string_view before) const;
  bool can_cut(std::string_view before, char32_t code) const;
  std::size_t chunk_end(std::string_view text, std::size_t begin) const;

  TokenizerSpec spec_;
  std::vector<std::string_view> tokens_;  // By id, in `spec_`.
  WordPieceTable first_pieces_;
  WordPieceTable later_pieces_;
  AddedTokenFinder raw_tokens_;
  AddedTokenFinder normalized_tokens_;
  std::set<char32_t> inside_added_tokens_;
  std::size_t longest_added_token_ = 0;
};

}  // namespace mpnet

#pragma once

#include <limits>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/segmenter.h"

namespace mpnet {

/// Text to pieces and back, as the `tokenizers` library does it.
class Tokenizer {
 public:
  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  explicit Tokenizer(TokenizerSpec spec);
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;

  const TokenizerSpec& spec() const { return spec_; }

  /// It works through the text in chunks, and stops at the one that gives more than `enough`
  /// pieces.
  Pieces split(const TokenizerInput::Text& text, OffsetUnit offsets, bool word_ids,
               std::size_t enough = kAll) const;

  std::string decode(std::span<const std::int32_t> ids, bool skip_special) const;

  std::string_view token(std::int32_t id) const;
  std::int32_t id_of(std::string_view token) const;
  std::int32_t mask_id() const;  ///< Throws ModelError if there is none.
  bool is_special(std::int32_t id) const { return special_ids_.contains(id); }
  std::size_t id_count() const { return tokens_.size(); }

 private:
  class Pass;

  void append_pieces(std::string_view text, OffsetUnit offsets, std::size_t enough,
                     Pieces& out) const;
  bool may_be_inside_added_token(std::string_view before) const;
  bool can_cut(std::string_view before, char32_t code) const;
  std::size_t chunk_end(std::string_view text, std::size_t begin) const;

  TokenizerSpec spec_;
  std::unique_ptr<Segmenter> segmenter_;
  std::vector<std::string_view> tokens_;  // By id, in `spec_`.
  std::set<std::int32_t> special_ids_;
  AddedTokenFinder raw_tokens_;
  AddedTokenFinder normalized_tokens_;
  std::set<char32_t> inside_added_tokens_;
  std::size_t longest_added_token_ = 0;

  mutable std::once_flag ids_made_;  // Few programs need them, and they would slow every start.
  mutable std::unordered_map<std::string_view, std::int32_t> ids_;
};

/// Turns byte offsets into code points, in linear time if they mostly ascend.
void convert_to_code_points(std::string_view text, std::span<Offsets> offsets);

}  // namespace mpnet

#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "text/pieces.h"
#include "text/tokenizer_spec.h"

namespace mpnet {

/// What becomes of the text between added tokens: it is normalised, and split into words and
/// pieces.
class Segmenter {
 public:
  virtual ~Segmenter() = default;

  /// Replaces the contents of `out`. Throws InputError if that part is not UTF-8.
  virtual void normalize(std::string_view text, Offsets part, NormalizedText& out) const = 0;

  /// `text` has WordPieceTable::kOverread bytes to spare after the part.
  virtual void split(const NormalizedText& text, Offsets part, Pieces& out) const = 0;

  /// Whether a text can be cut before this character with no effect on the pieces.
  virtual bool can_cut_before(char32_t code) const = 0;

  /// Turns tokens back into a text.
  virtual std::string join(std::span<const std::string_view> tokens) const = 0;
};

// `spec` must outlive these.
std::unique_ptr<Segmenter> make_word_piece_segmenter(const TokenizerSpec& spec);
std::unique_ptr<Segmenter> make_unigram_segmenter(const TokenizerSpec& spec,
                                                  const UnigramSpec& unigram);

}  // namespace mpnet

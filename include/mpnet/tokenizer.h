#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "mpnet/settings.h"
#include "mpnet/texts.h"

namespace mpnet {

class Tokenizer;

/// A half-open range of a text, or of its tokens.
struct Offsets {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool contains(std::size_t i) const { return i >= begin && i < end; }
  bool operator==(const Offsets&) const = default;
};

/// Code points index a Python string; bytes index a std::string.
enum class OffsetUnit { none, bytes, code_points };

/// Which text of a pair gives way. `longest_first` keeps the shorter whole if it fits in half.
enum class Truncation { longest_first, only_first, only_second, none };

enum class Padding { none, longest, max_length };

/// These read the names above, and transformers' "do_not_truncate" and "do_not_pad".
Truncation parse_truncation(std::string_view name);
Padding parse_padding(std::string_view name);

struct TokenizeOptions {
  std::optional<std::size_t> max_length{};  ///< Special tokens included. Unset means uncut.
  Truncation truncation = Truncation::longest_first;
  std::optional<bool> truncate_left{};  ///< Unset means the tokenizer's own side.
  bool overflow = false;                ///< What is cut off becomes further windows,
  std::size_t stride = 0;               ///< each repeating this many tokens of the one before.

  Padding padding = Padding::none;
  std::size_t pad_to_multiple_of = 1;
  std::optional<bool> pad_left{};  ///< Unset means the tokenizer's own side.

  bool add_special_tokens = true;
  OffsetUnit offsets = OffsetUnit::code_points;
  bool word_ids = false;
};

/// <s> first </s>, or <s> first </s></s> second </s>, and any padding.
struct Encoding {
  static constexpr std::int32_t kNone = -1;

  // Each of these has an element for each id.
  std::vector<std::int32_t> attention_mask() const;
  std::vector<std::int32_t> special_tokens_mask() const;  ///< 1 for all that is not from a text.
  std::vector<std::int32_t> sequence_ids() const;         ///< 0 or 1 for the text, or kNone.
  std::vector<std::int32_t> position_ids() const;         ///< As the model would count them.
  std::vector<std::int32_t> token_type_ids() const { return std::vector<std::int32_t>(ids.size()); }

  std::vector<std::int32_t> ids;
  std::vector<Offsets> offsets;        ///< If asked for. Special tokens and padding have (0, 0).
  std::vector<std::int32_t> word_ids;  ///< If asked for. Special tokens and padding have kNone.

  Offsets first;  ///< The places in `ids` of each text's tokens, and of all but the padding.
  Offsets second;
  Offsets unpadded;
  std::int32_t pad_id = 1;

  bool truncated = false;
  std::vector<Encoding> overflowing;
};

/// A text that is already split into words. Offsets then count from the start of each word.
struct Words {
  Texts words;
};

/// One text or a pair, viewed for the length of a call.
struct TokenizerInput {
  using Text = std::variant<std::string_view, Words>;

  Text first;
  std::optional<Text> second{};
};

/// The ids of the tokens with a role. A vocabulary may lack the last two.
struct SpecialIds {
  std::int32_t bos = 0;  ///< Also called cls.
  std::int32_t eos = 0;  ///< Also called sep.
  std::int32_t unknown = 0;
  std::optional<std::int32_t> pad{};
  std::optional<std::int32_t> mask{};
};

/// A model's tokenizer. Copies share their tables, and any number of threads may call one. Texts
/// that are not UTF-8, and options that cannot be met, throw InputError.
class MPNetTokenizer {
 public:
  /// `model` is a folder or a hub id. The weights are neither read nor downloaded.
  static MPNetTokenizer from_pretrained(std::string_view model = kDefaultModel,
                                        const Settings& settings = {});

  /// Writes the files that it was read from, making the folder if need be.
  void save_pretrained(const std::filesystem::path& folder) const;

  Encoding encode(const TokenizerInput::Text& text, const TokenizeOptions& options = {}) const;
  Encoding encode_pair(const TokenizerInput::Text& first, const TokenizerInput::Text& second,
                       const TokenizeOptions& options = {}) const;

  /// `Padding::longest` pads to the longest of these. A large batch is shared among threads.
  std::vector<Encoding> encode_batch(const Texts& texts, const TokenizeOptions& options = {}) const;
  std::vector<Encoding> encode_batch(const Texts& first, const Texts& second,
                                     const TokenizeOptions& options = {}) const;
  std::vector<Encoding> encode_inputs(std::span<const TokenizerInput> inputs,
                                      const TokenizeOptions& options = {}) const;

  /// Wraps ids that have no special tokens yet, with the same truncation and padding.
  Encoding wrap(std::span<const std::int32_t> first,
                std::optional<std::span<const std::int32_t>> second = {},
                const TokenizeOptions& options = {}) const;

  /// A text's tokens, without special ones.
  std::vector<std::string_view> tokenize(std::string_view text) const;

  std::string decode(std::span<const std::int32_t> ids, bool skip_special_tokens = false) const;

  std::string_view id_to_token(std::int32_t id) const;
  std::int32_t token_to_id(
      std::string_view token) const;  ///< The unknown id, if it is not a token.
  bool is_special(std::int32_t id) const;

  const SpecialIds& special_ids() const;
  std::size_t vocab_size() const;  ///< With the added tokens.
  std::optional<std::size_t> model_max_length() const;
  bool pads_left() const;

 private:
  friend class TextModel;

  MPNetTokenizer(std::shared_ptr<const Tokenizer> tokenizer, Settings settings);

  std::shared_ptr<const Tokenizer> tokenizer_;
  Settings settings_;
};

}  // namespace mpnet

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "mpnet/settings.h"

namespace mpnet {

class Tokenizer;

/// A half-open range of a text.
struct Offsets {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool operator==(const Offsets&) const = default;
};

/// Code points index a Python string; bytes index a std::string.
enum class OffsetUnit { none, bytes, code_points };

struct TokenizeOptions {
  std::optional<std::size_t> max_length{};  ///< Special tokens included. Unset means uncut.
  OffsetUnit offsets = OffsetUnit::code_points;
};

struct Encoding {
  std::vector<std::int32_t> ids;
  std::vector<Offsets> offsets;  ///< One for each id, if asked for. <s> and </s> have (0, 0).
  bool truncated = false;
};

/// A model's tokenizer. Copies share their tables, and any number of threads may call one.
class MPNetTokenizer {
 public:
  /// `model` is a folder or a hub id. The weights are neither read nor downloaded.
  static MPNetTokenizer from_pretrained(std::string_view model = kDefaultModel,
                                        const Settings& settings = {});

  /// Gives <s> text </s>. Throws InputError if the text is not UTF-8.
  Encoding encode(std::string_view text, const TokenizeOptions& options = {}) const;

  std::string_view id_to_token(std::int32_t id) const;

 private:
  explicit MPNetTokenizer(std::shared_ptr<const Tokenizer> tokenizer);

  std::shared_ptr<const Tokenizer> tokenizer_;
};

}  // namespace mpnet

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace mpnet {

struct Utf8Character {
  char32_t code = 0;
  std::size_t size = 0;  ///< In bytes, or 0 if they are not UTF-8.
};

/// The character that starts at byte `at`.
Utf8Character decode_utf8(std::string_view text, std::size_t at);

/// The character that ends just before byte `end`, which must not be 0.
Utf8Character decode_utf8_before(std::string_view text, std::size_t end);

void append_utf8(char32_t code, std::string& text);

/// The text's size if it is all UTF-8.
std::size_t first_invalid_utf8(std::string_view text);

constexpr bool is_utf8_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/// A form in which texts that differ only in case, or in kinds of space, are equal.
std::string fold_case(std::string_view text);

std::size_t count_code_points(std::string_view text);

}  // namespace mpnet

#include "base/base64.h"

#include "base/integers.h"

namespace mpnet {
namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string text(4 * divide_up(bytes.size(), 3), '=');
  char* out = text.data();
  const auto put = [&](std::string_view group) {  // Up to three bytes.
    unsigned bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= unsigned{static_cast<unsigned char>(group[i])} << (16 - 8 * i);
    for (std::size_t i = 0; i <= group.size(); ++i) *out++ = kDigits[bits >> (18 - 6 * i) & 63];
  };
  for (; bytes.size() >= 3; bytes.remove_prefix(3)) put({bytes.data(), 3});
  if (!bytes.empty()) put(bytes);
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char c : text.substr(0, text.find_last_not_of('=') + 1)) {
    const std::size_t digit = kDigits.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = bits << 6 | digit;
    for (count += 6; count >= 8; count -= 8) bytes += static_cast<char>(bits >> (count - 8));
  }
  return bytes;
}

}  // namespace mpnet

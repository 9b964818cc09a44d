// Changing bytes at random seldom leaves valid JSON, so half of the mutations replace a value.

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

// clang-format off
constexpr std::string_view kValues[] = {
    "0", "1", "2", "3", "-1", "0.5", "1e-300", "1e300", "511", "65536", "16777214", "2147483647",
    "2147483648", "4294967296", "4611686018427387904", "18446744073709551615", "null", "true",
    "false", "[]", "{}", "[[]]", "[0]", R"([""])", R"({"":0})", R"("")", R"(" ")", R"("\u0000")",
    R"("<s>")", R"("<mask>")", R"("é\u0301渡😀")", R"("..")"};
// clang-format on

// The end of the value that starts at `at`.
std::size_t end_of_value(std::string_view text, std::size_t at) {
  int depth = 0;
  for (bool quoted = false; at < text.size(); ++at) {
    const char c = text[at];
    if (quoted) {
      at += c == '\\' ? 1 : 0;
      quoted = c != '"';
      continue;
    }
    quoted = c == '"';
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (depth < 0 || (depth == 0 && (c == ',' || c == ':'))) break;
  }
  return std::min(at, text.size());
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const auto some_value = [&] { return text.find_first_of(":[,", random() % (size + 1)) + 1; };
  const std::size_t at = some_value();
  const std::size_t other = some_value();
  if (at == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);

  const std::size_t length = end_of_value(text, at) - at;
  std::string value = random() % 4 == 0 ? text.substr(other, end_of_value(text, other) - other)
                                        : std::string(kValues[random() % std::size(kValues)]);
  value.resize(std::max(value.size(), length), ' ');  // A safetensors header has its length.
  text.replace(at, length, value);
  return text.copy(reinterpret_cast<char*>(data), most);
}
// NOLINTEND(readability-identifier-naming)

#include "io/lines.h"

#include <algorithm>

#include "base/fail.h"
#include "base/utf8.h"

namespace mpnet {

std::string for_each_line(File& file, FunctionRef<void(std::string_view, std::size_t)> visit) {
  std::string bytes = file.read_all();
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  std::string_view rest = bytes;

  // A lone CR ends lines only in a file that has no LF. Elsewhere it is part of a text.
  const char ending = rest.find('\n') == std::string_view::npos ? '\r' : '\n';
  for (std::size_t number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find(ending));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);

    // UTF-16 can pass for UTF-8 but for its NUL bytes.
    const std::size_t fault = std::min(first_invalid_utf8(line), line.find('\0'));
    if (fault < line.size()) {
      fail<InputError>("{}, line {}: byte {} (0x{:02X}) is not UTF-8 text; save the file as UTF-8",
                       file.name(), number, fault + 1, static_cast<unsigned char>(line[fault]));
    }
    visit(line, number);
  }
  return bytes;
}

}  // namespace mpnet

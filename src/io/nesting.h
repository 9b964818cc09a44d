#pragma once

#include <string_view>

#include "base/fail.h"

namespace mpnet {

/// Copying or printing a JSON value recurses, so its depth is checked before it is parsed.
template <class Exception>
void require_shallow(std::string_view json, std::string_view source) {
  constexpr int kDeepest = 200;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') quoted = !quoted;
    if (quoted) {
      i += c == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kDeepest) {
      fail<Exception>("{} nests lists and objects more than {} deep", source, kDeepest);
    }
  }
}

}  // namespace mpnet

#pragma once

#include <fmt/format.h>

namespace mpnet {

/// Such as "1 layer" or "6 layers".
inline std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace mpnet

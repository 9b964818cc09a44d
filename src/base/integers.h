#pragma once

#include <bit>
#include <cstddef>

namespace mpnet {

static_assert(std::endian::native == std::endian::little,
              "checkpoints and the packed formats are little-endian");

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace mpnet

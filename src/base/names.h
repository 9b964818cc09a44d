#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.h"

namespace mpnet {

/// The spellings of an enumeration's values.
template <class Value, std::size_t N>
using Names = std::array<std::pair<std::string_view, Value>, N>;

/// `what` says where the name came from, and starts the message for an unknown one.
template <class Exception, class Value, std::size_t N>
Value value_named(const Names<Value, N>& names, std::string_view name, std::string_view what) {
  std::string known;
  for (const auto& [spelling, value] : names) {
    if (spelling == name) return value;
    known.append(known.empty() ? "" : ", ").append(spelling);
  }
  fail<Exception>("{} is '{}', which is not one of: {}", what, name, known);
}

template <class Value, std::size_t N>
std::string_view name_of(const Names<Value, N>& names, Value value) {
  return std::find_if(names.begin(), names.end(),
                      [&](const auto& entry) { return entry.second == value; })
      ->first;
}

}  // namespace mpnet

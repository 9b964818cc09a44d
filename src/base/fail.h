#pragma once

#include <fmt/format.h>

#include <utility>

#include "mpnet/error.h"

namespace mpnet {

template <class Exception, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `action`, and makes its InputError an ItemError.
template <class Action>
auto naming_input(std::string_view noun, std::size_t index, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw ItemError(std::string(noun), index, error.what());
  }
}

}  // namespace mpnet

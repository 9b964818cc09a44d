#pragma once

#include <fmt/format.h>

#include <utility>

#include "mpnet/error.h"

namespace mpnet {

template <class Exception, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `action`, and puts "text 3: " or the like before its InputError. `index` counts from 0.
template <class Action>
auto naming_input(std::string_view noun, std::size_t index, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    fail<InputError>("{} {}: {}", noun, index + 1, error.what());
  }
}

}  // namespace mpnet

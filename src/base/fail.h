#pragma once

#include <fmt/format.h>

#include <utility>

#include "mpnet/error.h"

namespace mpnet {

template <class Exception, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace mpnet

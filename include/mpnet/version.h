#pragma once

#include <string_view>

namespace mpnet {

/// The library's version, which follows SemVer.
std::string_view version();

}  // namespace mpnet

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "io/file.h"

namespace mpnet {

/// Visits each line of a UTF-8 file with its number, counted from 1, and without its ending or the
/// file's byte-order mark. Throws InputError, naming the line, for anything but UTF-8 text.
/// Gives all that followed the mark.
std::string for_each_line(File& file,
                          FunctionRef<void(std::string_view line, std::size_t number)> visit);

}  // namespace mpnet

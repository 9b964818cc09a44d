#pragma once

#include <mpnet/settings.h>

#include <string>
#include <vector>

namespace mpnet::cli {

/// Runs the command line that follows the program's name, and gives its exit status. The flags
/// start from `defaults`.
int run(const std::vector<std::string>& words, const Settings& defaults = {});

}  // namespace mpnet::cli

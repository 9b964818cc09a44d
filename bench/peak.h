#pragma once

#include <mpnet/settings.h>

#include <cstddef>
#include <string_view>

/// Multiply-adds a second when `threads` threads run nothing but the instruction set's ordinary
/// instructions for this type, on registers. 0 if it has none.
double measure_peak(std::string_view instruction_set, mpnet::ComputeType type, std::size_t threads);

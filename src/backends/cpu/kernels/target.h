#pragma once

// The start of each instruction set's file. The standard headers come first, so that their inline
// functions, which the linker shares between files, are compiled for the baseline processor.

#include <hwy/base.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "backends/cpu/kernels/kernel_set.h"
#include "base/arena.h"
#include "base/integers.h"

#ifndef MPNET_BEGIN_TARGET
#define MPNET_BEGIN_TARGET(features) HWY_PUSH_ATTRIBUTES(features)
#define MPNET_END_TARGET HWY_POP_ATTRIBUTES
#endif

// Tiles must be unrolled completely for their sums to live in registers.
#define MPNET_UNROLL _Pragma("GCC unroll 32")

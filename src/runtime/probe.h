#pragma once

#include <string_view>

#include "ops/ops.h"

namespace mpnet {

/// Runs a small random model on `ops` and on the CPU, and throws Error if the two disagree.
void require_agreement_with_cpu(const Ops& ops, Arithmetic arithmetic, std::string_view device);

}  // namespace mpnet

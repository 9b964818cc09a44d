#pragma once

#include <memory>

#include "ops/ops.h"

namespace mpnet {

/// The specification of each operation: plain loops on one thread, with sums in double. It ignores
/// compute types.
std::unique_ptr<Ops> make_reference_ops();

}  // namespace mpnet

#pragma once

#include "mpnet/trainer.h"

namespace mpnet {

/// Loads both models, and runs them on the inputs. It gives all but the evaluations.
Comparison compare(std::string_view teacher, std::string_view student, const Settings& settings,
                   const Examples& inputs);

}  // namespace mpnet

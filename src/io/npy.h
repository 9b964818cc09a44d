#pragma once

#include "io/file.h"
#include "mpnet/matrix.h"

namespace mpnet {

/// Version 1.0 of NumPy's format.
void write_npy(File& file, const Matrix& matrix);

}  // namespace mpnet

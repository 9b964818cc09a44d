#pragma once

#include "mpnet/matrix.h"

namespace mpnet {

/// As in sentence-transformers, the two distances are negated, so that higher is always closer.
enum class Similarity { cosine, dot, euclidean, manhattan };

double dot(std::span<const float> a, std::span<const float> b);

Matrix similarity(Similarity function, const Matrix& a, const Matrix& b);

}  // namespace mpnet

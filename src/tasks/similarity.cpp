#include "tasks/similarity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"

namespace mpnet {
namespace {

using Row = std::span<const float>;

template <class Term>
double sum(Row a, Row b, Term term) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus{}, term);
}

std::vector<double> divisors_of(Similarity function, const Matrix& matrix) {
  std::vector<double> lengths(matrix.rows(), 1);
  for (std::size_t r = 0; function == Similarity::cosine && r < matrix.rows(); ++r) {
    lengths[r] = std::max(std::sqrt(dot(matrix.row(r), matrix.row(r))), 1e-12);
  }
  return lengths;
}

double unscaled_score(Similarity function, Row a, Row b) {
  if (function == Similarity::euclidean) {
    return -std::sqrt(sum(a, b, [](double x, double y) { return (x - y) * (x - y); }));
  }
  if (function == Similarity::manhattan) {
    return -sum(a, b, [](double x, double y) { return std::abs(x - y); });
  }
  return dot(a, b);
}

}  // namespace

double dot(Row a, Row b) { return sum(a, b, std::multiplies<double>{}); }

Matrix similarity(Similarity function, const Matrix& a, const Matrix& b) {
  if (a.columns() != b.columns()) {
    fail<InputError>("vectors of width {} cannot be compared with ones of width {}", a.columns(),
                     b.columns());
  }
  const std::vector<double> a_lengths = divisors_of(function, a);
  const std::vector<double> b_lengths = divisors_of(function, b);
  Matrix scores(a.rows(), b.rows());
  for (std::size_t i = 0; i < a.rows(); ++i) {
    for (std::size_t j = 0; j < b.rows(); ++j) {
      const double scale = a_lengths[i] * b_lengths[j];
      scores.row(i)[j] = static_cast<float>(unscaled_score(function, a.row(i), b.row(j)) / scale);
    }
  }
  return scores;
}

}  // namespace mpnet

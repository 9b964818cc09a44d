#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace mpnet {

/// A dense row-major matrix that owns its values.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), values_(rows * columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }

  std::span<float> values() { return values_; }
  std::span<const float> values() const { return values_; }

  std::span<float> row(std::size_t i) { return values().subspan(i * columns_, columns_); }
  std::span<const float> row(std::size_t i) const {
    return values().subspan(i * columns_, columns_);
  }

  bool operator==(const Matrix&) const = default;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<float> values_;
};

}  // namespace mpnet

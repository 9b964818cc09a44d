#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace mpnet {

/// Dense row-major values that someone else owns.
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView(const float* values, std::size_t rows, std::size_t columns)
      : values_(values), rows_(rows), columns_(columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }

  std::span<const float> values() const { return {values_, rows_ * columns_}; }
  std::span<const float> row(std::size_t i) const { return slice(i, 1).values(); }

  /// Rows [first, first + count), or as many of them as there are.
  MatrixView slice(std::size_t first, std::size_t count) const {
    return {values_ + first * columns_, std::min(count, rows_ - first), columns_};
  }

 private:
  const float* values_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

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

  MatrixView view() const { return {values_.data(), rows_, columns_}; }
  operator MatrixView() const { return view(); }

  bool operator==(const Matrix&) const = default;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<float> values_;
};

}  // namespace mpnet

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <span>
#include <vector>

#include "mpnet/error.h"

namespace mpnet {

/// A dense row-major array of any rank, which owns its values.
template <class T>
class Array {
 public:
  using Shape = std::vector<std::size_t>;

  Array() = default;

  /// From one, two or three levels of braces.
  Array(std::initializer_list<T> values) : shape_{values.size()}, values_(values) {}
  Array(std::initializer_list<std::initializer_list<T>> rows) { stack(rows); }
  Array(std::initializer_list<std::initializer_list<std::initializer_list<T>>> rows) {
    stack(rows);
  }

  static Array filled(const Shape& shape, T value = {}) {
    Array array;
    array.values_.assign(count(shape), value);
    array.shape_ = shape;
    return array;
  }

  const Shape& shape() const { return shape_; }
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

  /// All the values whose indices start with these: `at({text, token})` is one token's vector.
  std::span<T> at(std::initializer_list<std::size_t> indices) { return part(values(), indices); }
  std::span<const T> at(std::initializer_list<std::size_t> indices) const {
    return part(values(), indices);
  }

  void reshape(const Shape& shape) {
    if (count(shape) != values_.size())
      throw InputError("a new shape must hold as many values as the old");
    shape_ = shape;
  }

  bool operator==(const Array&) const = default;

 private:
  static std::size_t count(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
  }

  template <class Rows>
  void stack(const Rows& rows) {
    for (const auto& values : rows) {
      const Array row(values);
      if (!shape_.empty() && row.shape_ != shape_)
        throw InputError("an array's rows differ in length");
      shape_ = row.shape_;
      values_.insert(values_.end(), row.values_.begin(), row.values_.end());
    }
    shape_.insert(shape_.begin(), rows.size());
  }

  template <class Values>
  Values part(Values values, std::initializer_list<std::size_t> indices) const {
    auto extent = shape_.begin();
    for (const std::size_t index : indices) {
      if (extent == shape_.end() || index >= *extent)
        throw InputError("an index is outside the array");
      const std::size_t size = values.size() / *extent++;
      values = values.subspan(index * size, size);
    }
    return values;
  }

  Shape shape_;
  std::vector<T> values_;
};

using IntArray = Array<std::int64_t>;
using FloatArray = Array<float>;

}  // namespace mpnet

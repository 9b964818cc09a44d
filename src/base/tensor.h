#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace mpnet {

enum class DType { f32, f16, bf16 };

constexpr std::size_t size_of(DType type) { return type == DType::f32 ? 4 : 2; }

/// Uninitialised, from the heap.
std::shared_ptr<std::byte> allocate_bytes(std::size_t count);

/// A shared handle on a dense row-major matrix. A vector is one row. Only the back end that made
/// or was handed a tensor looks at its memory.
class Tensor {
 public:
  Tensor() = default;
  Tensor(std::shared_ptr<std::byte> memory, std::size_t rows, std::size_t columns, DType type)
      : memory_(std::move(memory)), rows_(rows), columns_(columns), type_(type) {}

  /// Uninitialised float32 from the arena, for activations.
  static Tensor temporary(std::size_t rows, std::size_t columns);
  /// The same, zeroed.
  static Tensor cleared(std::size_t rows, std::size_t columns);
  /// Zeroed float32 from the heap, for values that last.
  static Tensor zeros(std::size_t rows, std::size_t columns);

  bool empty() const { return memory_ == nullptr; }
  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t size() const { return rows_ * columns_; }
  DType type() const { return type_; }

  /// Shares rows [first, first + count).
  Tensor slice(std::size_t first, std::size_t count) const {
    return {{memory_, memory_.get() + first * columns_ * size_of(type_)}, count, columns_, type_};
  }

  const std::shared_ptr<std::byte>& memory() const { return memory_; }
  std::span<const std::byte> bytes() const { return {memory_.get(), size() * size_of(type_)}; }

  /// Only for aligned float32, such as this class makes.
  float* row(std::size_t i) const { return reinterpret_cast<float*>(memory_.get()) + i * columns_; }

  /// These take any type and alignment, as a checkpoint's tensors need.
  void copy_row(std::size_t i, float* out) const;
  Tensor to_float() const;
  bool all_finite() const;

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  DType type_ = DType::f32;
};

}  // namespace mpnet

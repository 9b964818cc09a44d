#include "base/tensor.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

#include "base/arena.h"

namespace mpnet {
namespace {

template <class Bits>
Bits load(const std::byte* bytes, std::size_t i) {
  Bits bits;
  std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
  return bits;
}

float from_bf16(std::uint32_t bits) { return std::bit_cast<float>(bits << 16); }

float from_f16(std::uint32_t bits) {
  const std::uint32_t magnitude = bits & 0x7fff;
  // Shifted into place, the exponent is 127 - 15 too small. Subnormals count units of 2^-24.
  const std::uint32_t rebias = magnitude >= 0x7c00 ? 0x7f800000 - (0x7c00 << 13) : 112 << 23;
  const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                        : std::bit_cast<float>((magnitude << 13) + rebias);
  return (bits & 0x8000) != 0 ? -value : value;
}

// A full exponent, and no other, carries into the sign bit when one is added to it.
template <class Bits>
bool no_full_exponent(const std::byte* bytes, std::size_t count, Bits exponent) {
  const Bits one = exponent & -exponent;
  Bits carries = 0;
  for (std::size_t i = 0; i < count; ++i) carries |= (load<Bits>(bytes, i) & exponent) + one;
  return carries >> (8 * sizeof(Bits) - 1) == 0;
}

}  // namespace

std::shared_ptr<std::byte> allocate_bytes(std::size_t count) {
  return {new std::byte[count], std::default_delete<std::byte[]>()};
}

Tensor Tensor::temporary(std::size_t rows, std::size_t columns) {
  const auto block = std::make_shared<ArenaBlock>(rows * columns * sizeof(float));
  return {{block, block->data()}, rows, columns, DType::f32};
}

Tensor Tensor::cleared(std::size_t rows, std::size_t columns) {
  Tensor tensor = temporary(rows, columns);
  std::memset(tensor.row(0), 0, tensor.bytes().size());
  return tensor;
}

Tensor Tensor::zeros(std::size_t rows, std::size_t columns) {
  const auto values = std::make_shared<std::vector<float>>(rows * columns);
  return {{values, reinterpret_cast<std::byte*>(values->data())}, rows, columns, DType::f32};
}

void Tensor::copy_row(std::size_t i, float* out) const {
  const std::byte* in = memory_.get() + i * columns_ * size_of(type_);
  switch (type_) {
    case DType::f32:
      std::memcpy(out, in, columns_ * sizeof(float));
      break;
    case DType::f16:
      for (std::size_t c = 0; c < columns_; ++c) out[c] = from_f16(load<std::uint16_t>(in, c));
      break;
    case DType::bf16:
      for (std::size_t c = 0; c < columns_; ++c) out[c] = from_bf16(load<std::uint16_t>(in, c));
      break;
  }
}

Tensor Tensor::to_float() const {
  Tensor result = zeros(rows_, columns_);
  for (std::size_t i = 0; i < rows_; ++i) copy_row(i, result.row(i));
  return result;
}

bool Tensor::all_finite() const {
  if (type_ == DType::f32)
    return no_full_exponent<std::uint32_t>(memory_.get(), size(), 0x7f800000);
  return no_full_exponent<std::uint16_t>(memory_.get(), size(),
                                         type_ == DType::f16 ? 0x7c00 : 0x7f80);
}

}  // namespace mpnet

#pragma once

// The int8 product for x86 without VNNI. `vpmaddubsw` multiplies unsigned by signed bytes and adds
// neighbours into an int16. Widening each result would cost a second multiplication, so a step adds
// eight of them in int16 first. Two limits on the scales make that exact for every input:
//
// - Neighbouring weights sum to at most 128 in magnitude, so `vpmaddubsw` never saturates.
// - The 16 elements that meet in one int16, a group, are short enough that their dot product fits,
//   by Cauchy-Schwarz. The zero point's share wraps around, and the step's offset takes it out.

#include "backends/cpu/kernels/tile-inl.h"

namespace mpnet::cpu {

template <class Simd, std::size_t Rows, std::size_t Vectors>
struct GroupedTile : TileShape<Simd, Rows, Vectors> {
  using Shape = TileShape<Simd, Rows, Vectors>;
  using Vector = typename Shape::Vector;
  using Halves = typename Shape::Halves;
  static constexpr std::size_t kStepWords = 8;
  static constexpr bool kOffsetEachStep = true;
  static constexpr int kZeroPoint = 128;

  // Rounding adds at most 1 to a pair's sum and 2 to a group's length. The margins cover the
  // rounding of the scale itself.
  static constexpr float kLargestPair = 127.9F;
  static constexpr float kLongestLeft = 200.9F;
  static constexpr float kLongestRight = 159.3F;
  static_assert((kLongestLeft + 2) * (kLongestRight + 2) < 32767);

  static HWY_INLINE Vector start(const Word*, const Word*, std::size_t) { return Vector{}; }

  template <std::size_t kHeight>
  static HWY_INLINE void step(Vector (&sums)[kHeight][Vectors], const Word* left,
                              std::size_t stride, const Word* panel, const Word* offsets) {
    Halves groups[kHeight][Vectors];
    MPNET_UNROLL
    for (std::size_t i = 0; i < kHeight * Vectors; ++i) {
      groups[i / Vectors][i % Vectors] = Halves(Shape::load(offsets + i % Vectors * Shape::kLanes));
    }
#pragma GCC unroll 1  // Unrolled, the additions get regrouped and spill.
    for (std::size_t word = 0; word < kStepWords; ++word) {
      PlainTile<Simd, add_bytes, Rows, Vectors>::step(groups, left + word, stride,
                                                      panel + word * Shape::kColumns, nullptr);
    }
    MPNET_UNROLL
    for (std::size_t i = 0; i < kHeight * Vectors; ++i) {
      Vector& sum = sums[i / Vectors][i % Vectors];
      sum = Simd::multiply_add_int16(sum, Vector(groups[i / Vectors][i % Vectors]),
                                     Vector{} + 0x00010001);
    }
    asm("" : "+m"(sums));  // The groups need the registers.
  }

  static HWY_INLINE Halves add_bytes(Halves groups, Vector left, Vector right) {
    return groups + Halves(Simd::multiply_bytes(left, right));
  }

  static void step_offsets(const Word* row, std::size_t words, std::size_t steps, Word* out,
                           std::size_t stride) {
    const auto* elements = reinterpret_cast<const signed char*>(row);
    for (std::size_t step = 0; step < steps; ++step) {
      int low = 0;
      int high = 0;
      for (std::size_t word = 0; word < words; ++word, elements += 4) {
        low += elements[0] + elements[1];
        high += elements[2] + elements[3];
      }
      out[step * stride] = (static_cast<Word>(-kZeroPoint * low) & 0xffff) |
                           static_cast<Word>(-kZeroPoint * high) << 16;
    }
  }

  // The elements of one word, before rounding.
  using Quad = float __attribute__((vector_size(16)));

  static HWY_INLINE Quad load_quad(const float* row) {
    Quad quad;
    std::memcpy(&quad, row, sizeof quad);
    return quad;
  }
  static HWY_INLINE Quad add_neighbours(Quad x) { return x + Quad{x[1], x[0], x[3], x[2]}; }
  static HWY_INLINE Quad larger(Quad a, Quad b) { return a > b ? a : b; }

  static float longest_group(const float* row, std::size_t count) {
    Quad longest{};
    for (std::size_t i = 0; i < count; i += 4 * kStepWords) {
      Quad squares{};
      MPNET_UNROLL
      for (std::size_t word = 0; word < kStepWords; ++word) {
        const Quad x = load_quad(row + i + 4 * word);
        squares += x * x;
      }
      longest = larger(longest, add_neighbours(squares));
    }
    return std::sqrt(std::max(longest[0], longest[2]));
  }

  static float largest_pair(const float* row, std::size_t count) {
    Quad largest{};
    for (std::size_t i = 0; i < count; i += 4) {
      const Quad pairs = add_neighbours(load_quad(row + i));
      largest = larger(largest, pairs * pairs);
    }
    return std::sqrt(std::max(largest[0], largest[2]));
  }

  static float left_scale_limit(const float* row, std::size_t count) {
    return kLongestLeft / longest_group(row, count);
  }

  static float right_scale_limit(const float* row, std::size_t count) {
    return 1 / std::max(longest_group(row, count) / kLongestRight,
                        largest_pair(row, count) / kLargestPair);
  }

  static constexpr ProductKernel kernel(Element element) {
    return {.element = element,
            .largest = 127,
            .left_zero_point = kZeroPoint,
            .left_scale_limit = left_scale_limit,
            .right_scale_limit = right_scale_limit,
            .right_offsets = step_offsets,
            .offset_each_step = true};
  }
};

}  // namespace mpnet::cpu

#pragma once

// The int16 product for x86 without VNNI, by Winograd's inner product:
//
//     a0 w0 + a1 w1 = (a0 + w1)(a1 + w0) - a0 a1 - w0 w1
//
// That trades half of the multiplications for additions, which more ports can run. The last two
// terms are the row's and the column's offsets. It is exact as long as a + w fits in an int16.

#include "backends/cpu/kernels/tile-inl.h"

namespace mpnet::cpu {

/// With `kHoldPanel`, a step keeps its part of the panel in registers. Without, each row reads it
/// again as an operand of the addition, which leaves registers for a larger tile.
template <class Simd, std::size_t Rows, std::size_t Vectors, bool kHoldPanel = true>
struct PairedTile : TileShape<Simd, Rows, Vectors> {
  using Shape = TileShape<Simd, Rows, Vectors>;
  using Vector = typename Shape::Vector;
  using Shape::kColumns;
  using Shape::kLanes;
  static constexpr std::size_t kStepWords = 2;

  static HWY_INLINE Vector start(const PanelProduct& product, std::size_t row, std::size_t v) {
    return Shape::broadcast(product.left_offsets + row) +
           Shape::load(product.panel_offsets + v * kLanes);
  }

  template <std::size_t kHeight>
  static HWY_INLINE void step(Vector (&sums)[kHeight][Vectors], const Word* left,
                              std::size_t stride, const Word* panel, const Word* /*offsets*/) {
    MPNET_UNROLL
    for (std::size_t r = 0; r < kHeight; ++r) {
      if constexpr (!kHoldPanel) asm("" : "+r"(panel));  // Hides that the loads repeat.
      const Vector a0 = Shape::broadcast(left + r * stride);
      const Vector a1 = Shape::broadcast(left + r * stride + 1);
      MPNET_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        const Vector w0 = Shape::load(panel + v * kLanes);
        const Vector w1 = Shape::load(panel + v * kLanes + kColumns);
        sums[r][v] += Simd::multiply_int16(Shape::add_int16(a0, w1), Shape::add_int16(a1, w0));
      }
    }
  }

  template <std::size_t kCount, std::size_t kSubtracted>
  static HWY_INLINE Vector blend_at(const Blend& blend, std::size_t i) {
    Vector sum = Shape::load(blend.blocks[0] + i);
    MPNET_UNROLL
    for (std::size_t b = 1; b < kCount; ++b) {
      const Vector term = Shape::load(blend.blocks[b] + i);
      sum =
          b + kSubtracted < kCount ? Shape::add_int16(sum, term) : Shape::subtract_int16(sum, term);
    }
    return sum;
  }

  // Writes the blend to `out`, unless that is null, and gives its offset.
  template <std::size_t kCount, std::size_t kSubtracted>
  static Word blend_row(Blend blend, std::size_t words, Word* out) {
    Vector surplus{};
    for (std::size_t i = 0; i < words; i += kLanes) {
      const Vector sum = blend_at<kCount, kSubtracted>(blend, i);
      if (out != nullptr) Shape::store(sum, out + i);
      surplus += Simd::multiply_int16(sum, Shape::odd_words(sum));
    }
    Word offset = 0;
    for (std::size_t lane = 0; lane < kLanes; lane += 2) offset -= surplus[lane];
    return offset;
  }

  template <std::size_t kCount, std::size_t kSubtracted>
  static void blend_panel(Blend blend, std::size_t words, Word* out, Word* offsets) {
    Vector surplus[Vectors] = {};
    for (std::size_t i = 0; i < words * kColumns; i += kStepWords * kColumns) {
      MPNET_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        const std::size_t at = i + v * kLanes;
        const Vector w0 = blend_at<kCount, kSubtracted>(blend, at);
        const Vector w1 = blend_at<kCount, kSubtracted>(blend, at + kColumns);
        Shape::store(w0, out + at);
        Shape::store(w1, out + at + kColumns);
        surplus[v] += Simd::multiply_int16(w0, w1);
      }
    }
    MPNET_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) Shape::store(-surplus[v], offsets + v * kLanes);
  }

  // Strassen's tables need five patterns of signs: +, ++, +-, ++++ and ++--.
  static Word any_row(const Blend& blend, std::size_t words, Word* out) {
    if (blend.count == 1) return blend_row<1, 0>(blend, words, out);
    if (blend.count == 2) {
      return (blend.subtracted == 0 ? blend_row<2, 0> : blend_row<2, 1>)(blend, words, out);
    }
    return (blend.subtracted == 0 ? blend_row<4, 0> : blend_row<4, 2>)(blend, words, out);
  }

  static void any_panel(const Blend& blend, std::size_t words, Word* out, Word* offsets) {
    if (blend.count == 1) return blend_panel<1, 0>(blend, words, out, offsets);
    if (blend.count == 2) {
      return (blend.subtracted == 0 ? blend_panel<2, 0> : blend_panel<2, 1>)(blend, words, out,
                                                                             offsets);
    }
    (blend.subtracted == 0 ? blend_panel<4, 0> : blend_panel<4, 2>)(blend, words, out, offsets);
  }

  static Word row_offset(const Word* row, std::size_t words) {
    return blend_row<1, 0>({.blocks = {row}, .count = 1}, words, nullptr);
  }

  static void column_offset(const Word* row, std::size_t words, Word* offset) {
    *offset = row_offset(row, words);
  }

  static constexpr BlendKernel kBlend{any_row, any_panel};

  static constexpr ProductKernel kernel(Element element) {
    return {.element = element,
            .largest = 16383,
            .left_offset = row_offset,
            .right_offsets = column_offset,
            .blend = &kBlend};
  }
};

}  // namespace mpnet::cpu

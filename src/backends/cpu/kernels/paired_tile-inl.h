#pragma once

// The int16 product by Winograd's inner product:
//
//     a0 w0 + a1 w1 = (a0 + w1)(a1 + w0) - a0 a1 - w0 w1
//
// That trades half of the multiplications for additions, which more ports can run. The last two
// terms are the row's and the column's offsets. It is exact as long as a + w fits in an int16.

#include "backends/cpu/kernels/tile-inl.h"

namespace mpnet::cpu {

struct Pairing {
  /// A tile's last vectors may take the plain method, to keep every port equally busy.
  std::size_t plain_vectors = 0;
  /// Whether a step keeps its part of the panel in registers. Otherwise each row reads it again as
  /// an operand of the addition, which leaves registers for a larger tile.
  bool hold_panel = true;
  bool strassen = true;
};

template <class Simd, std::size_t Rows, std::size_t Vectors, Pairing kPairing = Pairing{}>
struct PairedTile : TileShape<Simd, Rows, Vectors> {
  using Shape = TileShape<Simd, Rows, Vectors>;
  using Vector = typename Shape::Vector;
  using Shape::kColumns;
  using Shape::kLanes;
  static constexpr std::size_t kStepWords = 2;
  static constexpr std::size_t kPaired = Vectors - kPairing.plain_vectors;

  static HWY_INLINE Vector start(const Word* row_offset, const Word* offsets, std::size_t v) {
    return v < kPaired ? Shape::broadcast(row_offset) + Shape::load(offsets + v * kLanes)
                       : Vector{};
  }

  template <std::size_t kHeight>
  static HWY_INLINE void step(Vector (&sums)[kHeight][Vectors], const Word* left,
                              std::size_t stride, const Word* panel, const Word* /*offsets*/) {
    MPNET_UNROLL
    for (std::size_t r = 0; r < kHeight; ++r) {
      if constexpr (!kPairing.hold_panel) asm("" : "+r"(panel));  // Hides that the loads repeat.
      const Vector a0 = Shape::broadcast(left + r * stride);
      const Vector a1 = Shape::broadcast(left + r * stride + 1);
      MPNET_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        const Vector w0 = Shape::load(panel + v * kLanes);
        const Vector w1 = Shape::load(panel + v * kLanes + kColumns);
        Vector& sum = sums[r][v];
        sum = v < kPaired ? Simd::multiply_add_int16(sum, Shape::add_int16(a0, w1),
                                                     Shape::add_int16(a1, w0))
                          : Simd::multiply_add_int16(Simd::multiply_add_int16(sum, a0, w0), a1, w1);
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
      surplus = Simd::multiply_add_int16(surplus, sum, Shape::odd_words(sum));
    }
    return -Shape::sum_of_words(surplus);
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
        surplus[v] = Simd::multiply_add_int16(surplus[v], w0, w1);
        if (out == nullptr) continue;
        Shape::store(w0, out + at);
        Shape::store(w1, out + at + kColumns);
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

  static void piece_offsets(const Word* row, std::size_t words, std::size_t count, Word* out,
                            std::size_t stride) {
    for (std::size_t piece = 0; piece < count; ++piece) {
      out[piece * stride] = blend_row<1, 0>({.blocks = {row + piece * words}}, words, nullptr);
    }
  }

  static void panel_offsets(const Word* panel, std::size_t words, Word* out) {
    blend_panel<1, 0>({.blocks = {panel}}, words, nullptr, out);
  }

  static constexpr BlendKernel kBlend{any_row, any_panel};

  static constexpr ProductKernel kernel(Element element) {
    return {.element = element,
            .largest = 16383,
            .left_offsets = piece_offsets,
            .right_offsets = piece_offsets,
            .panel_offsets = panel_offsets,
            .blend = kPairing.strassen ? &kBlend : nullptr};
  }
};

}  // namespace mpnet::cpu

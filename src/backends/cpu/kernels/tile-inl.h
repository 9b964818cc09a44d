#pragma once

// The tile loop of every product kernel. Include it after MPNET_BEGIN_TARGET.
//
// A `Simd` names a `Vector` of words and has the instruction set's multiplications. A `Tile` holds
// kRows × kVectors vectors of sums and says how they start and how they take one step along the
// depth. Everything here depends on a file's own Simd, so no two files share an instantiation.

#include "backends/cpu/kernels/target.h"

namespace mpnet::cpu {

template <class Simd, std::size_t Rows, std::size_t Vectors>
struct TileShape {
  using Vector = typename Simd::Vector;
  using Sum = Vector;

  static constexpr std::size_t kRows = Rows;
  static constexpr std::size_t kVectors = Vectors;
  static constexpr std::size_t kLanes = sizeof(Vector) / sizeof(Word);
  static constexpr std::size_t kColumns = kVectors * kLanes;

  static HWY_INLINE Vector load(const void* words) { return *static_cast<const Unaligned*>(words); }

  static HWY_INLINE void store(Vector vector, Word* words) {
    *reinterpret_cast<Unaligned*>(words) = vector;
  }

  static HWY_INLINE Vector broadcast(const Word* address) {
    Word word;
    std::memcpy(&word, address, sizeof word);
    return Vector{} + word;
  }

  static HWY_INLINE Vector add_int16(Vector a, Vector b) { return Vector(Halves(a) + Halves(b)); }
  static HWY_INLINE Vector subtract_int16(Vector a, Vector b) {
    return Vector(Halves(a) - Halves(b));
  }

  /// Each odd word moves to the even one before it, and leaves zero.
  static HWY_INLINE Vector odd_words(Vector a) { return Vector(Doubles(a) >> 32); }

  static HWY_INLINE Word sum_of_words(Vector a) {
    using Quad = Word __attribute__((vector_size(16)));
    Quad sum{};
    MPNET_UNROLL
    for (std::size_t i = 0; i < kLanes; i += 4) sum += Quad{a[i], a[i + 1], a[i + 2], a[i + 3]};
    sum += Quad{sum[2], sum[3], sum[0], sum[1]};
    return sum[0] + sum[1];
  }

  // GCC ignores this attribute on a dependent `using`.
  typedef Word Unaligned __attribute__((vector_size(sizeof(Vector)), aligned(4)));  // NOLINT
  typedef std::uint16_t Halves __attribute__((vector_size(sizeof(Vector))));        // NOLINT
  typedef std::int32_t Signed __attribute__((vector_size(sizeof(Vector))));         // NOLINT
  typedef float Floats __attribute__((vector_size(sizeof(Vector))));                // NOLINT
  typedef std::uint64_t Doubles __attribute__((vector_size(sizeof(Vector))));       // NOLINT
};

template <class Sum, class Vector>
Sum result_of(Sum (*)(Sum, Vector, Vector));

/// One instruction multiplies a word by a word and adds the result to the sum.
template <class Simd, auto multiply_add, std::size_t Rows, std::size_t Vectors, int kZeroPoint = 0>
struct PlainTile : TileShape<Simd, Rows, Vectors> {
  using Shape = TileShape<Simd, Rows, Vectors>;
  using Vector = typename Shape::Vector;
  // GCC keeps the sums in registers only if they have the instruction's own element type.
  using Sum = decltype(result_of(multiply_add));
  static constexpr std::size_t kStepWords = 1;

  static HWY_INLINE Sum start(const Word* /*row_offset*/, const Word* offsets, std::size_t v) {
    return kZeroPoint == 0 ? Sum{} : Sum(Shape::load(offsets + v * Shape::kLanes));
  }

  template <std::size_t kHeight>
  static HWY_INLINE void step(Sum (&sums)[kHeight][Vectors], const Word* left, std::size_t stride,
                              const Word* panel, const Word* /*offsets*/) {
    Vector right[Vectors];
    MPNET_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) right[v] = Shape::load(panel + v * Shape::kLanes);
    MPNET_UNROLL
    for (std::size_t r = 0; r < kHeight; ++r) {
      const Vector word = Shape::broadcast(left + r * stride);
      MPNET_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        sums[r][v] = multiply_add(sums[r][v], word, right[v]);
      }
    }
  }

  static void zero_point_offsets(const Word* row, std::size_t words, std::size_t count, Word* out,
                                 std::size_t stride) {
    for (std::size_t piece = 0; piece < count; ++piece) {
      const auto* elements = reinterpret_cast<const signed char*>(row + piece * words);
      int sum = 0;
      for (std::size_t i = 0; i < words * sizeof(Word); ++i) sum += elements[i];
      out[piece * stride] = static_cast<Word>(-kZeroPoint * sum);
    }
  }

  static constexpr ProductKernel kernel(Element element) {
    return {.element = element,
            .largest = element == Element::i8 ? 127 : 32767,
            .left_zero_point = kZeroPoint,
            .right_offsets = kZeroPoint == 0 ? nullptr : zero_point_offsets};
  }
};

template <class Tile, std::size_t kHeight, Target::Update kUpdate>
HWY_INLINE void update_target(const typename Tile::Sum (&sums)[kHeight][Tile::kVectors],
                              Word* target) {
  MPNET_UNROLL
  for (std::size_t i = 0; i < kHeight * Tile::kVectors; ++i) {
    Word* const out = target + i * Tile::kLanes;
    auto sum = typename Tile::Vector(sums[i / Tile::kVectors][i % Tile::kVectors]);
    if constexpr (kUpdate == Target::Update::add) sum = Tile::load(out) + sum;
    if constexpr (kUpdate == Target::Update::subtract) sum = Tile::load(out) - sum;
    Tile::store(sum, out);
  }
}

// Memory that is fetched into the cache a little at each step, while the multipliers work.
struct Upcoming {
  const char* address;
  std::size_t stride;
};

// Enough for four tiles to fetch a whole panel.
template <class Tile>
constexpr std::size_t kFetchesAStep =
    divide_up(Tile::kStepWords * Tile::kColumns * sizeof(Word), 4 * kCacheLine);

// The sums of rows [row, row + kHeight) over one of the `stretches` equal parts of the depth.
template <class Tile, std::size_t kHeight>
HWY_INLINE void sum_stretch(typename Tile::Sum (&sums)[kHeight][Tile::kVectors],
                            const PanelProduct& product, std::size_t row, std::size_t stretch,
                            std::size_t stretches, std::size_t words, Upcoming& upcoming) {
  const Word* offsets = product.panel_offsets + stretch * Tile::kColumns;
  MPNET_UNROLL
  for (std::size_t r = 0; r < kHeight; ++r) {
    const Word* const row_offset = product.left_offsets + (row + r) * stretches + stretch;
    MPNET_UNROLL
    for (std::size_t v = 0; v < Tile::kVectors; ++v)
      sums[r][v] = Tile::start(row_offset, offsets, v);
  }

  const std::size_t left_stride = product.left_stride;
  const Word* left = product.left + row * left_stride + stretch * words;
  const Word* const end = left + words;
  const Word* panel = product.panel + stretch * words * Tile::kColumns;
#pragma GCC unroll 1
  do {
    MPNET_UNROLL
    for (std::size_t i = 0; i < kFetchesAStep<Tile>; ++i) {
      __builtin_prefetch(upcoming.address, 0, 2);
      upcoming.address += upcoming.stride;
    }
    Tile::step(sums, left, left_stride, panel, offsets);
    left += Tile::kStepWords;
    panel += Tile::kStepWords * Tile::kColumns;
    if constexpr (requires { Tile::kOffsetEachStep; }) offsets += Tile::kColumns;
  } while (left != end);
}

template <class Tile, std::size_t kHeight>
HWY_INLINE void multiply_whole(const PanelProduct& product, std::size_t row, Upcoming& upcoming) {
  typename Tile::Sum sums[kHeight][Tile::kVectors];
  sum_stretch<Tile>(sums, product, row, 0, 1, product.words, upcoming);

  using Update = Target::Update;
  for (const Target& target : product.targets) {
    Word* const out = target.sums + row * Tile::kColumns;
    if (target.update == Update::assign) update_target<Tile, kHeight, Update::assign>(sums, out);
    if (target.update == Update::add) update_target<Tile, kHeight, Update::add>(sums, out);
    if (target.update == Update::subtract)
      update_target<Tile, kHeight, Update::subtract>(sums, out);
  }
}

template <class Tile, std::size_t kHeight>
HWY_INLINE void multiply_by_stretches(const PanelProduct& product, std::size_t row,
                                      Upcoming& upcoming) {
  using Floats = typename Tile::Floats;
  Word* const totals = product.targets[0].sums + row * Tile::kColumns;
  MPNET_UNROLL
  for (std::size_t i = 0; i < kHeight * Tile::kVectors; ++i)
    Tile::store(typename Tile::Vector{}, totals + i * Tile::kLanes);

  const std::size_t stretches = product.words / kStretchWords;
  for (std::size_t s = 0; s < stretches; ++s) {
    asm volatile("" : : : "memory");  // Or GCC keeps a second copy of the totals on the stack.
    typename Tile::Sum sums[kHeight][Tile::kVectors];
    sum_stretch<Tile>(sums, product, row, s, stretches, kStretchWords, upcoming);
    const float* const row_units = product.left_units + row * stretches + s;
    const float* const column_units = product.panel_units + s * Tile::kColumns;
    MPNET_UNROLL
    for (std::size_t r = 0; r < kHeight; ++r) {
      const float row_unit = row_units[r * stretches];
      MPNET_UNROLL
      for (std::size_t v = 0; v < Tile::kVectors; ++v) {
        Word* const total = totals + r * Tile::kColumns + v * Tile::kLanes;
        const Floats sum = __builtin_convertvector(typename Tile::Signed(sums[r][v]), Floats);
        const Floats unit = Floats(Tile::load(column_units + v * Tile::kLanes)) * row_unit;
        Tile::store(typename Tile::Vector(Floats(Tile::load(total)) + sum * unit), total);
      }
    }
  }
}

// Covers the rows from `row` on with `tiles` tiles. Their heights differ by one at most, since a
// very low tile would wait for its loads.
template <class Tile, std::size_t kHeight, bool kStretched>
HWY_NOINLINE void multiply_rows(const PanelProduct& product, std::size_t row, std::size_t tiles,
                                Upcoming upcoming) {
  for (; product.rows - row > tiles * (kHeight - 1); row += kHeight, --tiles) {
    if constexpr (kStretched) {
      multiply_by_stretches<Tile, kHeight>(product, row, upcoming);
    } else {
      multiply_whole<Tile, kHeight>(product, row, upcoming);
    }
  }
  if constexpr (kHeight > 1) {
    if (tiles > 0) multiply_rows<Tile, kHeight - 1, kStretched>(product, row, tiles, upcoming);
  }
}

template <class Tile, bool kStretched>
void multiply_panel(const PanelProduct& product) {
  const std::size_t tiles = divide_up(product.rows, Tile::kRows);
  const std::size_t fetches = tiles * product.words / Tile::kStepWords * kFetchesAStep<Tile>;
  const Word* const upcoming = product.upcoming.empty() ? product.panel : product.upcoming.data();
  multiply_rows<Tile, Tile::kRows, kStretched>(
      product, 0, tiles,
      {reinterpret_cast<const char*>(upcoming),
       std::min(kCacheLine, divide_up(product.upcoming.size_bytes(), fetches))});
}

template <class Tile, Element kElement>
constexpr ProductKernel make_kernel() {
  ProductKernel kernel = Tile::kernel(kElement);
  kernel.panel_columns = Tile::kColumns;
  kernel.tile_rows = Tile::kRows;
  kernel.step_words = Tile::kStepWords;
  kernel.multiply = multiply_panel<Tile, false>;
  if constexpr (kElement == Element::i16) kernel.multiply_stretches = multiply_panel<Tile, true>;
  return kernel;
}

}  // namespace mpnet::cpu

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

  // GCC ignores this attribute on a dependent `using`.
  typedef Word Unaligned __attribute__((vector_size(sizeof(Vector)), aligned(4)));  // NOLINT
  typedef std::uint16_t Halves __attribute__((vector_size(sizeof(Vector))));        // NOLINT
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

  static HWY_INLINE Sum start(const PanelProduct& product, std::size_t /*row*/, std::size_t v) {
    return kZeroPoint == 0 ? Sum{} : Sum(Shape::load(product.panel_offsets + v * Shape::kLanes));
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

  static void zero_point_offset(const Word* row, std::size_t words, Word* offset) {
    const auto* elements = reinterpret_cast<const signed char*>(row);
    int sum = 0;
    for (std::size_t i = 0; i < words * sizeof(Word); ++i) sum += elements[i];
    *offset = static_cast<Word>(-kZeroPoint * sum);
  }

  static constexpr ProductKernel kernel(Element element) {
    return {.element = element,
            .largest = element == Element::i8 ? 127 : 32767,
            .left_zero_point = kZeroPoint,
            .right_offsets = kZeroPoint == 0 ? nullptr : zero_point_offset};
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

// Rows [row, row + kHeight). Each step also fetches `upcoming` and moves it on by `stride` bytes.
template <class Tile, std::size_t kHeight>
HWY_INLINE void multiply_tile(const PanelProduct& product, std::size_t row, const char*& upcoming,
                              std::size_t stride) {
  typename Tile::Sum sums[kHeight][Tile::kVectors];
  MPNET_UNROLL
  for (std::size_t r = 0; r < kHeight; ++r) {
    MPNET_UNROLL
    for (std::size_t v = 0; v < Tile::kVectors; ++v) sums[r][v] = Tile::start(product, row + r, v);
  }

  const std::size_t left_stride = product.left_stride;
  const Word* left = product.left + row * left_stride;
  const Word* const end = left + product.words;
  const Word* panel = product.panel;
  const Word* offsets = product.panel_offsets;
  do {
    __builtin_prefetch(upcoming, 0, 2);
    upcoming += stride;
    Tile::step(sums, left, left_stride, panel, offsets);
    left += Tile::kStepWords;
    panel += Tile::kStepWords * Tile::kColumns;
    if constexpr (requires { Tile::kOffsetEachStep; }) offsets += Tile::kColumns;
  } while (left != end);

  using Update = Target::Update;
  for (const Target& target : product.targets) {
    Word* const out = target.sums + row * Tile::kColumns;
    if (target.update == Update::assign) update_target<Tile, kHeight, Update::assign>(sums, out);
    if (target.update == Update::add) update_target<Tile, kHeight, Update::add>(sums, out);
    if (target.update == Update::subtract)
      update_target<Tile, kHeight, Update::subtract>(sums, out);
  }
}

// Covers the rows from `row` on with tiles of kHeight, and the rest with a lower one.
template <class Tile, std::size_t kHeight>
HWY_NOINLINE void multiply_rows(const PanelProduct& product, std::size_t row, const char* upcoming,
                                std::size_t stride) {
  for (; row + kHeight <= product.rows; row += kHeight) {
    multiply_tile<Tile, kHeight>(product, row, upcoming, stride);
  }
  if constexpr (kHeight > 1) {
    if (row < product.rows) multiply_rows<Tile, kHeight - 1>(product, row, upcoming, stride);
  }
}

template <class Tile>
void multiply_panel(const PanelProduct& product) {
  // The fetches are spread over all the steps, so that memory works while the multipliers do.
  const std::size_t steps = divide_up(product.rows, Tile::kRows) * product.words / Tile::kStepWords;
  const std::size_t stride = std::min(kCacheLine, divide_up(product.upcoming.size_bytes(), steps));
  const Word* upcoming = product.upcoming.empty() ? product.panel : product.upcoming.data();
  multiply_rows<Tile, Tile::kRows>(product, 0, reinterpret_cast<const char*>(upcoming), stride);
}

template <class Tile>
constexpr ProductKernel make_kernel(Element element) {
  ProductKernel kernel = Tile::kernel(element);
  kernel.panel_columns = Tile::kColumns;
  kernel.tile_rows = Tile::kRows;
  kernel.step_words = Tile::kStepWords;
  kernel.multiply = multiply_panel<Tile>;
  return kernel;
}

}  // namespace mpnet::cpu

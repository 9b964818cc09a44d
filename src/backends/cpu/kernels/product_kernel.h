#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace mpnet::cpu {

/// Every operand is laid out in 32-bit words: one float, two int16 or four int8 that are neighbours
/// along the depth. A sum is one word too, a float or an int32 that may wrap on the way.
using Word = std::uint32_t;

enum class Element { f32, i16, i8 };

/// In fine int16, each stretch of this many words has a scale and an offset of its own.
inline constexpr std::size_t kStretchWords = 32;

/// Where a panel's product goes: rows × panel_columns words.
struct Target {
  enum class Update { assign, add, subtract };

  Word* sums = nullptr;
  Update update = Update::assign;
};

/// Rows of the left operand times one panel of the right.
struct PanelProduct {
  const Word* left = nullptr;  ///< rows × left_stride
  std::size_t left_stride = 0;
  const Word* left_offsets = nullptr;  ///< rows × stretches, if the kernel has them.
  const float* left_units = nullptr;   ///< rows × stretches, for `multiply_stretches`.
  std::size_t rows = 0;
  const Word* panel = nullptr;          ///< words × panel_columns
  const Word* panel_offsets = nullptr;  ///< pieces × panel_columns, if the kernel has them.
  const float* panel_units = nullptr;   ///< stretches × panel_columns, for `multiply_stretches`.
  std::size_t words = 0;                ///< The depth, a multiple of the kernel's `step_words`.
  std::span<const Target> targets{};
  std::span<const Word> upcoming{};  ///< To be fetched into the cache meanwhile.
};

/// A sum of 1, 2 or 4 int16 blocks, of which the last `subtracted` count negative.
struct Blend {
  std::array<const Word*, 4> blocks{};
  std::size_t count = 0;
  std::size_t subtracted = 0;
};

/// Makes the operands of Strassen's products, together with their offsets.
struct BlendKernel {
  Word (*row)(const Blend& blend, std::size_t words, Word* out);
  void (*panel)(const Blend& blend, std::size_t words, Word* out, Word* offsets);
};

/// One instruction set's matrix product in one number format, and what it asks of its operands.
///
/// Some kernels sum more than the products. The surplus always depends on the row alone or on the
/// column alone, so it is computed beforehand and the sums start from its negative, the offset.
struct ProductKernel {
  Element element = Element::f32;
  std::size_t panel_columns = 0;
  std::size_t tile_rows = 0;
  std::size_t step_words = 1;
  void (*multiply)(const PanelProduct&) = nullptr;
  /// int16 only. Assigns floats to the one target: each stretch's sum times its two units, added
  /// up.
  void (*multiply_stretches)(const PanelProduct&) = nullptr;

  int largest = 0;          ///< The greatest magnitude of an integer element.
  int left_zero_point = 0;  ///< Added to each left element, to make it unsigned.

  /// The greatest scale that a row can take, where the kernel limits more than single elements.
  float (*left_scale_limit)(const float* row, std::size_t count) = nullptr;
  float (*right_scale_limit)(const float* row, std::size_t count) = nullptr;

  /// Writes an offset for each of `count` neighbouring pieces of a row, `stride` apart.
  using Offsets = void (*)(const Word* row, std::size_t piece_words, std::size_t count, Word* out,
                           std::size_t stride);
  Offsets left_offsets = nullptr;
  Offsets right_offsets = nullptr;
  /// int16 only. The same for each column of a whole panel.
  void (*panel_offsets)(const Word* panel, std::size_t words, Word* out) = nullptr;
  bool offset_each_step = false;  ///< For the right operand. Otherwise the pieces are stretches.

  const BlendKernel* blend = nullptr;  ///< Set where Strassen's method pays.
};

}  // namespace mpnet::cpu

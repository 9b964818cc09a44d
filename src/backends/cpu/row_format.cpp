#include "backends/cpu/row_format.h"

#include <algorithm>
#include <cmath>

#include "base/integers.h"

namespace mpnet::cpu {
namespace {

// By Cauchy-Schwarz, two rows of this length have a dot product that fits in an int32. That holds
// after rounding, which adds at most √depth / 2 to a length, up to a depth of 400,000.
constexpr float kLongestRow = 46000;

// A row below this counts as zeros, since its squares would underflow.
constexpr float kSmallestPeak = 1e-15F;

std::size_t elements_a_word(Element element) {
  if (element == Element::f32) return 1;
  return element == Element::i16 ? 2 : 4;
}

}  // namespace

RowFormat RowFormat::for_weights(const RowKernels& rows, const ProductKernel& kernel,
                                 std::size_t depth) {
  const bool strassen = kernel.blend != nullptr;
  return {.rows = &rows,
          .kernel = &kernel,
          .depth = depth,
          .strassen_levels = strassen ? 2 : 0,
          .rotated = strassen || kernel.element == Element::i8};
}

std::size_t RowFormat::padded_depth() const {
  if (is_float()) return depth;
  return round_up(depth,
                  rotated ? kRotationGranule : kWidestVector * elements_a_word(kernel->element));
}

std::size_t RowFormat::padded_words() const {
  return padded_depth() / elements_a_word(kernel->element);
}

std::size_t RowFormat::words() const {
  if (rotated) return padded_words();
  return round_up(divide_up(depth, elements_a_word(kernel->element)), kernel->step_words);
}

RowQuantizer::RowQuantizer(const RowFormat& format, Side side)
    : format_(format), side_(side), count_(format.padded_depth()), staged_(count_) {}

float RowQuantizer::quantize(const float* row, Word* out) {
  const RowKernels& rows = *format_.rows;
  if (count_ != format_.depth) {
    std::fill(std::copy_n(row, format_.depth, staged_.data()), staged_.data() + count_, 0.F);
    row = staged_.data();
  }
  if (format_.rotated) {
    rows.rotate(row, count_, staged_.data());
    row = staged_.data();
  }
  return quantize(row, rows.measure(row, count_), out);
}

float RowQuantizer::quantize(const float* row, const RowStatistics& statistics, Word* out) const {
  const RowKernels& rows = *format_.rows;
  if (!std::isfinite(statistics.squares)) {
    // Zeros rather than garbage, which Strassen's sums would carry into other rows.
    std::fill_n(out, format_.padded_words(), 0);
    return NAN;
  }
  const float scale = statistics.peak < kSmallestPeak ? 0 : scale_for(row, statistics);
  if (format_.kernel->element == Element::i16) {
    rows.round_to_int16(row, count_, scale, out);
  } else {
    const int zero_point = side_ == Side::left ? format_.kernel->left_zero_point : 0;
    rows.round_to_int8(row, count_, scale, zero_point, out);
  }
  return scale == 0 ? 0 : 1 / scale;
}

float RowQuantizer::scale_for(const float* row, const RowStatistics& statistics) const {
  const ProductKernel& kernel = *format_.kernel;
  const auto largest = static_cast<float>(kernel.largest >> format_.strassen_levels);
  const float scale =
      std::min(largest / statistics.peak, kLongestRow / std::sqrt(statistics.squares));
  const auto limit = side_ == Side::left ? kernel.left_scale_limit : kernel.right_scale_limit;
  return limit == nullptr ? scale : std::min(scale, limit(row, count_));
}

}  // namespace mpnet::cpu

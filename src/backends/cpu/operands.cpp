#include "backends/cpu/operands.h"

#include <algorithm>
#include <cstring>

namespace mpnet::cpu {
namespace {

std::size_t panel_stride(const RowFormat& format) {
  const ProductKernel& kernel = *format.kernel;
  std::size_t offsets = kernel.right_offsets == nullptr ? 0 : 1;
  if (kernel.offset_each_step) offsets = format.padded_words() / kernel.step_words;
  return (format.words() + offsets) * kernel.panel_columns;
}

// Strassen's method takes panels in groups, so the last group is filled up with zeros.
std::size_t panels_for(const RowFormat& format, std::size_t columns) {
  return round_up(divide_up(columns, format.kernel->panel_columns), 1U << format.strassen_levels);
}

constexpr std::size_t kTransposed = 4;

// Writes kTransposed rows of `count` words as neighbouring columns.
void transpose(const void* const (&rows)[kTransposed], std::size_t count, void* out,
               std::size_t out_stride) {
  using Quad = Word __attribute__((vector_size(16)));
  const auto at = [&](std::size_t row, std::size_t i) {
    return static_cast<const Word*>(rows[row]) + i;
  };
  const auto put = [&](std::size_t i, Quad column) {
    std::memcpy(static_cast<Word*>(out) + i * out_stride, &column, sizeof column);
  };
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    Quad x[kTransposed];
    for (std::size_t row = 0; row < kTransposed; ++row)
      std::memcpy(&x[row], at(row, i), sizeof(Quad));
    const Quad low01 = __builtin_shufflevector(x[0], x[1], 0, 4, 1, 5);
    const Quad low23 = __builtin_shufflevector(x[2], x[3], 0, 4, 1, 5);
    const Quad high01 = __builtin_shufflevector(x[0], x[1], 2, 6, 3, 7);
    const Quad high23 = __builtin_shufflevector(x[2], x[3], 2, 6, 3, 7);
    put(i, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
    put(i + 1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
    put(i + 2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
    put(i + 3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
  }
  for (; i < count; ++i) {
    Word x[kTransposed];
    for (std::size_t row = 0; row < kTransposed; ++row)
      std::memcpy(&x[row], at(row, i), sizeof(Word));
    put(i, Quad{x[0], x[1], x[2], x[3]});
  }
}

}  // namespace

std::size_t PackedMatrix::words_needed(const RowFormat& format, std::size_t columns) {
  return panels_for(format, columns) * (panel_stride(format) + 2 * format.kernel->panel_columns);
}

PackedMatrix::PackedMatrix(const RowFormat& format, std::size_t columns, Word* memory)
    : format_(format),
      columns_(columns),
      panel_count_(panels_for(format, columns)),
      panel_words_(format.words() * format.kernel->panel_columns),
      panel_stride_(panel_stride(format)),
      memory_(memory) {}

std::span<const Word> PackedMatrix::extent(std::size_t p, std::size_t count) const {
  if (p >= panel_count_) return {};
  return {panel(p).data(), std::min(count, panel_count_ - p) * panel_stride_};
}

void PackedMatrix::pack_columns(std::size_t begin, std::size_t end, ColumnSource source) const {
  const ProductKernel& kernel = *format_.kernel;
  const std::size_t width = kernel.panel_columns;
  const std::size_t stride = format_.padded_depth();
  const Scratch<float> floats((kTransposed + 1) * stride);
  const Scratch<Word> integers(kTransposed * format_.padded_words());
  float* const zeros = floats.data() + kTransposed * stride;
  std::fill_n(zeros, stride, 0.F);
  RowQuantizer quantizer(format_, Side::right);

  const auto column_words = [&](std::size_t c, std::size_t slot) -> const void* {
    const float* values = c < columns_ ? source(c, floats.data() + slot * stride) : zeros;
    if (format_.is_float()) return values;
    Word* const words = integers.data() + slot * format_.padded_words();
    scales()[c] = quantizer.quantize(values, words);
    if (kernel.right_offsets != nullptr) {
      kernel.right_offsets(words, format_.padded_words(), offsets(c / width) + c % width);
    }
    return words;
  };
  for (std::size_t c = begin * width; c < end * width; c += kTransposed) {
    const void* group[kTransposed];
    for (std::size_t slot = 0; slot < kTransposed; ++slot)
      group[slot] = column_words(c + slot, slot);
    transpose(group, format_.words(), panel(c / width).data() + c % width, width);
  }
  std::fill(bias() + begin * width, bias() + end * width, 0.F);
}

void PackedMatrix::pack_rows(Strided<const float> matrix) const {
  const std::size_t depth = format_.depth;
  const std::size_t width = format_.kernel->panel_columns;
  if (format_.is_float()) {  // A panel's rows are then pieces of the matrix's own.
    for (std::size_t p = 0; p < panel_count_; ++p) {
      const std::size_t count = std::min(width, columns_ - p * width);
      if (count < width) std::fill(panel(p).begin(), panel(p).end(), 0);
      for (std::size_t i = 0; i < depth; ++i) {
        std::memcpy(&panel(p)[i * width], matrix[i] + p * width, count * sizeof(float));
      }
    }
    std::fill_n(bias(), panel_count_ * width, 0.F);
    return;
  }

  // An odd number of cache lines, so that the columns do not all compete for one set.
  const std::size_t stride = round_up(depth, 2 * kWidestVector) + kWidestVector;
  const Scratch<float> transposed(columns_ * stride);
  for (std::size_t i = 0; i < depth; i += kTransposed) {
    const void* group[kTransposed];
    for (std::size_t slot = 0; slot < kTransposed; ++slot)
      group[slot] = matrix[std::min(i + slot, depth - 1)];
    transpose(group, columns_, transposed.data() + i, stride);
  }
  pack_columns(0, panel_count_,
               [&](std::size_t c, float*) { return transposed.data() + c * stride; });
}

void finish_panel(const PackedMatrix& right, std::size_t panel, const Word* sums,
                  const float* row_scales, std::size_t rows, const Output& output) {
  const std::size_t width = right.format().kernel->panel_columns;
  const std::size_t first = panel * width;
  if (first >= right.columns()) return;
  right.format().rows->finish(
      {.sums = sums,
       .sums_stride = width,
       .rows = rows,
       .columns = std::min(width, right.columns() - first),
       .row_scales = row_scales,
       .column_scales = right.format().is_float() ? nullptr : right.scales() + first,
       .bias = right.bias() + first,
       .activation = output.activation,
       .out = output.rows.data + first,
       .out_stride = output.rows.stride});
}

}  // namespace mpnet::cpu

#include "backends/cpu/operands.h"

#include <algorithm>
#include <cstring>

namespace mpnet::cpu {
namespace {

std::size_t offsets_a_column(const RowFormat& format) {
  const ProductKernel& kernel = *format.kernel;
  if (kernel.right_offsets == nullptr) return 0;
  return kernel.offset_each_step ? format.padded_words() / kernel.step_words : format.stretches();
}

std::size_t panel_stride(const RowFormat& format) {
  const std::size_t units = format.is_float() ? 0 : format.stretches();
  return (format.words() + offsets_a_column(format) + units) * format.kernel->panel_columns;
}

// Strassen's method takes panels in groups, so the last group is filled up with zeros.
std::size_t panels_for(const RowFormat& format, std::size_t columns) {
  return round_up(divide_up(columns, format.kernel->panel_columns), 1U << format.strassen_levels);
}

// Writes rows × columns words as columns × rows. It repeats the last row up to a multiple of four.
void transpose(Strided<const Word> in, std::size_t rows, std::size_t columns, Strided<Word> out) {
  using Quad = Word __attribute__((vector_size(16)));
  for (std::size_t r = 0; r < rows; r += 4) {
    const Word* from[4];
    for (std::size_t i = 0; i < 4; ++i) from[i] = in[std::min(r + i, rows - 1)];
    const auto put = [&](std::size_t c, Quad column) {
      std::memcpy(out[c] + r, &column, sizeof column);
    };
    std::size_t c = 0;
    for (; c + 4 <= columns; c += 4) {
      Quad x[4];
      for (std::size_t i = 0; i < 4; ++i) std::memcpy(&x[i], from[i] + c, sizeof(Quad));
      const Quad low01 = __builtin_shufflevector(x[0], x[1], 0, 4, 1, 5);
      const Quad low23 = __builtin_shufflevector(x[2], x[3], 0, 4, 1, 5);
      const Quad high01 = __builtin_shufflevector(x[0], x[1], 2, 6, 3, 7);
      const Quad high23 = __builtin_shufflevector(x[2], x[3], 2, 6, 3, 7);
      put(c, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
      put(c + 1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
      put(c + 2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
      put(c + 3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
    }
    for (; c < columns; ++c) put(c, Quad{from[0][c], from[1][c], from[2][c], from[3][c]});
  }
}

}  // namespace

std::size_t PackedMatrix::words_needed(const RowFormat& format, std::size_t columns) {
  return panels_for(format, columns) * (panel_stride(format) + format.kernel->panel_columns);
}

PackedMatrix::PackedMatrix(const RowFormat& format, std::size_t columns, Word* memory)
    : format_(format),
      columns_(columns),
      panel_count_(panels_for(format, columns)),
      panel_words_(format.words() * format.kernel->panel_columns),
      offset_words_(offsets_a_column(format) * format.kernel->panel_columns),
      panel_stride_(panel_stride(format)),
      memory_(memory) {}

std::span<const Word> PackedMatrix::extent(std::size_t p) const {
  if (p >= panel_count_) return {};
  return {panel(p).data(), panel_stride_};
}

void PackedMatrix::pack_columns(std::size_t begin, std::size_t end, ColumnSource source) const {
  constexpr std::size_t kGroup = 8;  // Divides every kernel's panel.
  const ProductKernel& kernel = *format_.kernel;
  const std::size_t width = kernel.panel_columns;
  const std::size_t words = format_.padded_words();
  const std::size_t stretches = format_.stretches();
  const std::size_t pieces = offsets_a_column(format_);
  const Scratch<float> floats(kGroup * (format_.depth + stretches));
  const Scratch<Word> integers(kGroup * words);
  float* const group_units = floats.data() + kGroup * format_.depth;

  for (std::size_t p = begin; p < end; ++p) {
    const std::size_t columns = std::min(width, columns_ - std::min(columns_, p * width));
    if (columns < width) std::fill_n(panel(p).data(), panel_stride_, 0);
    for (std::size_t first = 0; first < columns; first += kGroup) {
      const std::size_t count = std::min(kGroup, columns - first);
      const Strided<const float> values = source(p * width + first, count, floats.data());
      Strided<const Word> group{reinterpret_cast<const Word*>(values.data), values.stride};
      if (!format_.is_float()) {
        format_.quantize(Side::right, values, count, {integers.data(), words}, group_units);
        group = {integers.data(), words};
        for (std::size_t c = 0; c < count; ++c) {
          for (std::size_t s = 0; s < stretches; ++s) {
            units(p)[s * width + first + c] = group_units[c * stretches + s];
          }
          if (pieces == 0) continue;
          kernel.right_offsets(group[c], words / pieces, pieces, offsets(p) + first + c, width);
        }
      }
      transpose(group, count, format_.words(), {panel(p).data() + first, width});
    }
  }
  std::fill(bias() + begin * width, bias() + end * width, 0.F);
}

void PackedMatrix::pack_rows(std::size_t begin, std::size_t end,
                             Strided<const float> matrix) const {
  const ProductKernel& kernel = *format_.kernel;
  const std::size_t depth = format_.depth;
  const std::size_t width = kernel.panel_columns;
  const std::size_t columns = std::min(columns_, end * width) - begin * width;
  std::fill(bias() + begin * width, bias() + end * width, 0.F);
  if (columns % width != 0) std::fill_n(panel(end - 1).data(), panel_stride_, 0);

  if (format_.is_float()) {  // A panel's rows are then pieces of the matrix's own.
    for (std::size_t i = 0; i < depth; ++i) {
      for (std::size_t p = begin; p < end; ++p) {
        std::memcpy(&panel(p)[i * width], matrix[i] + p * width,
                    std::min(width, columns_ - p * width) * sizeof(float));
      }
    }
    return;
  }

  format_.rows->quantize_columns({.in = matrix.data + begin * width,
                                  .in_stride = matrix.stride,
                                  .depth = depth,
                                  .columns = columns,
                                  .largest = static_cast<float>(kernel.largest),
                                  .panels = panel(begin).data(),
                                  .units = units(begin),
                                  .panel_columns = width,
                                  .panel_stride = panel_stride_});
  for (std::size_t p = begin; p < end; ++p) {
    std::ranges::fill(panel(p).subspan(divide_up(depth, 2) * width), 0);
    if (kernel.panel_offsets != nullptr)
      kernel.panel_offsets(panel(p).data(), format_.words(), offsets(p));
  }
}

Operand::Operand(const RowFormat& format, std::size_t columns)
    : memory_(PackedMatrix::words_needed(format, columns)),
      packed_(format, columns, memory_.data()) {}

Operand::Operand(const RowKernels& rows, const ProductKernel& kernel, const Block& matrix,
                 ThreadPool* pool)
    : Operand({&rows, &kernel, matrix.rows}, matrix.columns) {
  const Strided<const float> values{matrix.data, matrix.stride};
  const auto pack = [&](std::size_t begin, std::size_t end) {
    if (!matrix.by_columns) return packed_.pack_rows(begin, end, values);
    packed_.pack_columns(
        begin, end, [&](std::size_t first, std::size_t, float*) { return values.from(first); });
  };
  const std::size_t panels = packed_.panel_count();
  if (pool == nullptr) {
    pack(0, panels);
  } else {
    // Rows are read in pieces as long as can be.
    pool->for_ranges(panels, matrix.by_columns ? 1 : divide_up(panels, pool->share()), pack);
  }
}

void transpose(const Block& in, Strided<float> out) {
  transpose({reinterpret_cast<const Word*>(in.data), in.stride}, in.rows, in.columns,
            {reinterpret_cast<Word*>(out.data), out.stride});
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
       .column_scales =
           right.format().is_float() || right.format().stretched ? nullptr : right.units(panel),
       .bias = right.bias() + first,
       .activation = output.activation,
       .out = output.rows.data + first,
       .out_stride = output.rows.stride,
       .accumulate = output.accumulate});
}

}  // namespace mpnet::cpu

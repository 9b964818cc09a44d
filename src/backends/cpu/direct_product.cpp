#include "backends/cpu/direct_product.h"

#include <algorithm>

namespace mpnet::cpu {

// The extra cache line in a row keeps a tile's rows from competing for one set.
DirectProduct::DirectProduct(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
                             const Output& output)
    : left_(left),
      rows_(rows),
      right_(right),
      output_(output),
      stride_(right.format().is_float() ? 0 : right.format().padded_words() + kWidestVector),
      memory_(rows * (stride_ + 2)),
      offsets_(memory_.data() + rows * stride_),
      scales_(reinterpret_cast<float*>(offsets_ + rows)) {}

void DirectProduct::compute_offset(std::size_t r) const {
  const RowFormat& format = right_.format();
  if (format.kernel->left_offset == nullptr) return;
  offsets_[r] = format.kernel->left_offset(row(r), format.padded_words());
}

void DirectProduct::prepare(std::size_t begin, std::size_t end) const {
  if (right_.format().is_float()) return std::fill(scales_ + begin, scales_ + end, 1.F);
  RowQuantizer quantizer(right_.format(), Side::left);
  for (std::size_t r = begin; r < end; ++r) {
    scales_[r] = quantizer.quantize(left_[r], row(r));
    compute_offset(r);
  }
}

void DirectProduct::prepare_weights(const float* totals) const {
  for (std::size_t r = 0; r < rows_; ++r) scales_[r] = 1 / totals[r];
  if (right_.format().is_float()) return;
  const RowQuantizer quantizer(right_.format(), Side::left);
  for (std::size_t r = 0; r < rows_; ++r) {
    // No numerator exceeds 1, so the sum of their squares is at most their total.
    scales_[r] *= quantizer.quantize(left_[r], {.peak = 1, .squares = totals[r]}, row(r));
    compute_offset(r);
  }
}

void DirectProduct::multiply(std::size_t begin, std::size_t end, std::size_t first_row,
                             std::size_t rows) const {
  const RowFormat& format = right_.format();
  const bool in_place = format.is_float();
  const Scratch<Word> sums(rows * format.kernel->panel_columns);
  const Target target{sums.data()};
  const Output output{output_.rows.from(first_row), output_.activation};
  PanelProduct product{
      .left = in_place ? reinterpret_cast<const Word*>(left_[first_row]) : row(first_row),
      .left_stride = in_place ? left_.stride : stride_,
      .left_offsets = offsets_ + first_row,
      .rows = rows,
      .words = format.words(),
      .targets = {&target, 1}};
  for (std::size_t p = begin; p < end; ++p) {
    product.panel = right_.panel(p).data();
    product.panel_offsets = right_.offsets(p);
    product.upcoming = right_.extent(p + 1, 1);
    format.kernel->multiply(product);
    finish_panel(right_, p, sums.data(), scales_ + first_row, rows, output);
  }
}

}  // namespace mpnet::cpu

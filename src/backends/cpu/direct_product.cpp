#include "backends/cpu/direct_product.h"

#include <algorithm>

namespace mpnet::cpu {
namespace {

// Few enough rows that they are still in the cache when their offsets are computed.
constexpr std::size_t kPreparedTogether = 8;

}  // namespace

// The extra cache line in a row keeps a tile's rows from competing for one set.
DirectProduct::DirectProduct(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
                             const Output& output)
    : left_(left),
      rows_(rows),
      right_(right),
      output_(output),
      stride_(right.format().is_float() ? 0 : right.format().padded_words() + kWidestVector),
      stretches_(right.format().stretches()),
      memory_(rows * (stride_ + 2 * stretches_ + 1)),
      offsets_(memory_.data() + rows * stride_),
      units_(reinterpret_cast<float*>(offsets_ + rows * stretches_)),
      scales_(units_ + rows * stretches_) {}

void DirectProduct::prepare(std::size_t begin, std::size_t end, const float* totals) const {
  const RowFormat& format = right_.format();
  for (std::size_t r = begin; r < end; ++r) scales_[r] = totals == nullptr ? 1 : 1 / totals[r];
  if (format.is_float()) return;

  const std::size_t stretch_words = format.padded_words() / stretches_;
  for (std::size_t first = begin; first < end; first += kPreparedTogether) {
    const std::size_t last = std::min(end, first + kPreparedTogether);
    format.quantize(Side::left, left_.from(first), last - first, {row(first), stride_},
                    units_ + first * stretches_, totals == nullptr ? nullptr : totals + first);
    for (std::size_t r = first; r < last; ++r) {
      if (!format.stretched) scales_[r] *= units_[r];
      if (format.kernel->left_offsets == nullptr) continue;
      format.kernel->left_offsets(row(r), stretch_words, stretches_, offsets_ + r * stretches_, 1);
    }
  }
}

void DirectProduct::fetch_output(std::size_t first_row, std::size_t rows, std::size_t panel) const {
  const std::size_t width = right_.format().kernel->panel_columns;
  for (std::size_t r = first_row; r < first_row + rows; ++r) {
    for (std::size_t c = 0; c < width; c += kCacheLine / sizeof(float))
      __builtin_prefetch(output_.rows[r] + panel * width + c, 1, 2);
  }
}

void DirectProduct::multiply(std::size_t begin, std::size_t end, std::size_t first_row,
                             std::size_t rows) const {
  const RowFormat& format = right_.format();
  const ProductKernel& kernel = *format.kernel;
  const auto multiply_panel = format.stretched ? kernel.multiply_stretches : kernel.multiply;
  const Strided<const Word> left =
      format.is_float()
          ? Strided<const Word>{reinterpret_cast<const Word*>(left_.data), left_.stride}
          : Strided<const Word>{row(0), stride_};
  const std::size_t group =
      round_up(divide_up(rows, divide_up(rows, kFinishedTogether)), kernel.tile_rows);
  const std::size_t fetched = divide_up(right_.extent(0).size(), divide_up(rows, group));
  const Scratch<Word> sums(group * kernel.panel_columns);
  const Target target{sums.data()};
  PanelProduct product{
      .left_stride = left.stride, .words = format.words(), .targets = {&target, 1}};

  for (std::size_t p = begin; p < end; ++p) {
    product.panel = right_.panel(p).data();
    product.panel_offsets = right_.offsets(p);
    product.panel_units = right_.units(p);
    std::span<const Word> upcoming = right_.extent(p + 1);
    for (std::size_t c = 0; c < kernel.panel_columns; c += kCacheLine / sizeof(float)) {
      __builtin_prefetch(right_.bias() + p * kernel.panel_columns + c);
    }
    for (std::size_t r = first_row; r < first_row + rows; r += group) {
      product.left = left[r];
      product.left_offsets = offsets_ + r * stretches_;
      product.left_units = units_ + r * stretches_;
      product.rows = std::min(group, first_row + rows - r);
      product.upcoming = upcoming.first(std::min(fetched, upcoming.size()));
      upcoming = upcoming.subspan(product.upcoming.size());
      if (output_.cold) fetch_output(r, product.rows, p);
      multiply_panel(product);
      finish_panel(right_, p, sums.data(), scales_ + r, product.rows, output_.from(r));
    }
  }
}

}  // namespace mpnet::cpu

#include "backends/cpu/row_format.h"

#include <algorithm>
#include <limits>

#include "base/arena.h"
#include "base/integers.h"

namespace mpnet::cpu {
namespace {

std::size_t elements_a_word(Element element) {
  if (element == Element::f32) return 1;
  return element == Element::i16 ? 2 : 4;
}

}  // namespace

RowFormat RowFormat::for_weights(const KernelSet& kernels, Arithmetic arithmetic,
                                 std::size_t depth) {
  const ProductKernel& kernel = kernels.product(arithmetic);
  const bool fine = arithmetic == Arithmetic::fine_int16;
  // Where integers are short of the full 16 bits, rotating both operands spreads their few huge
  // channels and leaves the product as it was.
  const bool short_range =
      kernel.element != Element::f32 && kernel.largest < std::numeric_limits<std::int16_t>::max();
  return {.rows = kernels.rows,
          .kernel = &kernel,
          .depth = depth,
          .strassen_levels = kernel.blend == nullptr || fine ? 0 : 2,
          .rotated = short_range,
          .stretched = fine};
}

std::size_t RowFormat::padded_depth() const {
  if (is_float()) return depth;
  if (rotated) return round_up(depth, kRotationGranule);
  return round_up(depth,
                  (stretched ? kStretchWords : kWidestVector) * elements_a_word(kernel->element));
}

std::size_t RowFormat::padded_words() const {
  return padded_depth() / elements_a_word(kernel->element);
}

std::size_t RowFormat::words() const {
  if (rotated || stretched) return padded_words();
  return round_up(divide_up(depth, elements_a_word(kernel->element)), kernel->step_words);
}

void RowFormat::quantize(Side side, Strided<const float> in, std::size_t count, Strided<Word> out,
                         float* units, const float* totals) const {
  const std::size_t padded = padded_depth();
  const bool left = side == Side::left;
  QuantizeJob job{.in = in.data,
                  .in_stride = in.stride,
                  .rows = count,
                  .count = padded,
                  .totals = totals,
                  .element = kernel->element,
                  .largest = static_cast<float>(kernel->largest >> strassen_levels),
                  .zero_point = left ? kernel->left_zero_point : 0,
                  .scale_limit = left ? kernel->left_scale_limit : kernel->right_scale_limit,
                  .out = out.data,
                  .out_stride = out.stride,
                  .units = units};
  if (!rotated && !stretched && (padded == depth || totals != nullptr)) return rows->quantize(job);

  // Otherwise each row is staged, and is a job whose rows are its stretches.
  const Scratch<float> staged(padded);
  job.rows = stretches();
  job.in_stride = job.count = padded / job.rows;
  job.out_stride = kStretchWords;
  for (std::size_t r = 0; r < count; ++r) {
    job.in = in[r];
    if (padded != depth) {
      std::fill(std::copy_n(job.in, depth, staged.data()), staged.data() + padded, 0.F);
      job.in = staged.data();
    }
    if (rotated) {
      rows->rotate(job.in, padded, staged.data());
      job.in = staged.data();
    }
    job.out = out[r];
    job.units = units + r * job.rows;
    rows->quantize(job);
  }
}

}  // namespace mpnet::cpu

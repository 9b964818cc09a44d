#include "backends/cpu/product.h"

#include <algorithm>

#include "backends/cpu/direct_product.h"
#include "backends/cpu/strassen_product.h"

namespace mpnet::cpu {
namespace {

// Enough rows to pay for fetching the weights, and few enough to stay in the cache.
constexpr std::size_t kMostRows = 384;

// The fewest rows for which each level of Strassen's method saves more than its sums cost.
constexpr std::size_t kStrassenRows[] = {64, 128};

// So few rows finish a panel in about the time that the next takes to arrive. Each thread then gets
// one unbroken run of panels, so that it knows which to fetch.
constexpr std::size_t kMostRowsWaitingForMemory = 64;

// Each thread should find this many pieces of work, so that they finish together.
constexpr std::size_t kPiecesAThread = 2;

constexpr std::size_t kTransposedTogether = 96;

int strassen_levels(std::size_t rows, const PackedMatrix& right, std::size_t threads) {
  int levels = right.format().strassen_levels;
  while (levels > 0 &&
         (rows < kStrassenRows[levels - 1] ||
          (threads > 1 && right.panel_count() >> levels < kPiecesAThread * threads))) {
    --levels;
  }
  return levels;
}

void multiply_block(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
                    const Output& output, ThreadPool& pool) {
  const std::size_t threads = pool.share();
  if (const int levels = strassen_levels(rows, right, threads); levels > 0) {
    const StrassenProduct product(left, rows, right, output, levels);
    pool.for_ranges(product.block_rows(), 2,
                    [&](auto begin, auto end) { product.prepare(begin, end); });
    pool.for_ranges(product.groups(), 1,
                    [&](auto begin, auto end) { product.multiply(begin, end); });
    return;
  }

  const DirectProduct product(left, rows, right, output);
  const std::size_t grain = right.format().is_float() ? rows : 4;  // Floats are used in place.
  pool.for_ranges(rows, grain, [&](auto begin, auto end) { product.prepare(begin, end); });
  // With more threads than panels can occupy, the rows are cut into slices too.
  const std::size_t panels = right.panel_count();
  const std::size_t slice = round_up(divide_up(rows, divide_up(kPiecesAThread * threads, panels)),
                                     right.format().kernel->tile_rows);
  const std::size_t pieces = divide_up(rows, slice) * panels;
  pool.for_ranges(pieces, rows <= kMostRowsWaitingForMemory ? divide_up(pieces, threads) : 1,
                  [&](std::size_t begin, std::size_t end) {
                    while (begin < end) {
                      const std::size_t first_row = begin / panels * slice;
                      const std::size_t first_panel = begin % panels;
                      const std::size_t count = std::min(end - begin, panels - first_panel);
                      product.multiply(first_panel, first_panel + count, first_row,
                                       std::min(slice, rows - first_row));
                      begin += count;
                    }
                  });
}

}  // namespace

void multiply(Strided<const float> left, std::size_t rows, const PackedMatrix& right,
              const Output& output, ThreadPool& pool) {
  if (rows == 0) return;
  const std::size_t whole_tiles = right.format().kernel->tile_rows
                                  << right.format().strassen_levels;
  const std::size_t block = round_up(divide_up(rows, divide_up(rows, kMostRows)), whole_tiles);
  for (std::size_t first = 0; first < rows; first += block) {
    multiply_block(left.from(first), std::min(block, rows - first), right, output.from(first),
                   pool);
  }
}

void multiply(const Product& product, const KernelSet& kernels, ThreadPool& pool) {
  const Block& left = product.left;
  const Operand operand(*kernels.rows, kernels.product(product.arithmetic), product.right, &pool);
  const PackedMatrix& right = operand.packed();
  if (product.bias != nullptr) std::copy_n(product.bias, right.columns(), right.bias());
  const Output output{.rows = {product.out.data, product.out.stride},
                      .accumulate = product.accumulate,
                      .cold = true};
  if (!left.by_columns) return multiply({left.data, left.stride}, left.rows, right, output, pool);

  // A weight's gradient is long and shallow, so each thread takes rows of its own.
  pool.for_each_task(divide_up(left.rows, kTransposedTogether), [&](std::size_t task) {
    const std::size_t first = task * kTransposedTogether;
    const std::size_t count = std::min(kTransposedTogether, left.rows - first);
    const std::size_t stride = spread_stride(left.columns);
    const Scratch<float> rows(count * stride);
    transpose(left.transposed().column_range(first, count), {rows.data(), stride});
    multiply({rows.data(), stride}, count, right, output.from(first), pool);
  });
}

}  // namespace mpnet::cpu

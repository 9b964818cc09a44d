// The integer products must be exact for every input: nothing may saturate or overflow. These tests
// turn the rotation off, so that they can choose the very elements that the kernels see.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "backends.h"
#include "backends/cpu/direct_product.h"
#include "backends/cpu/strassen_product.h"

namespace mpnet::testing {
namespace {

using namespace cpu;

class IntegerProduct : public BackendTest {
 protected:
  static RowFormat format_for(std::size_t depth) {
    RowFormat format = RowFormat::for_weights(GetParam().kernels, type(), depth);
    format.rotated = false;
    return format;
  }

  // Rows that press on each limit: one element, neighbours, a group, and the whole length.
  Tensor extreme_rows(std::size_t count, std::size_t depth) {
    const std::function<float(std::size_t)> patterns[] = {
        [](std::size_t) { return 1; },
        [](std::size_t i) { return i % 2 == 0 ? 1 : -1; },
        [](std::size_t i) { return i == 0 ? 1 : 0; },
        [](std::size_t i) { return i < 2 ? 1 : 0; },
        [](std::size_t i) { return i < 32 && i % 4 < 2 ? 1 : 0; },
        [](std::size_t i) { return i < 32 && i % 4 == 0 ? 1 : 0; },
        [&](std::size_t i) { return i % (depth / 4) < 4 ? 1 : 0; },
        [&](std::size_t) { return random() % 2 == 0 ? 1 : -1; },
        [](std::size_t) { return 0; }};
    Tensor rows = Tensor::zeros(count, depth);
    for (std::size_t r = 0; r < count; ++r) {
      const auto& pattern = patterns[random() % std::size(patterns)];
      const float sign = random() % 2 == 0 ? 1 : -1;
      for (std::size_t i = 0; i < depth; ++i) rows.row(r)[i] = sign * pattern(i);
    }
    return rows;
  }

  // What the rows are worth after rounding.
  static Tensor rounded(const Tensor& rows, Side side) {
    const RowFormat format = format_for(rows.columns());
    const int zero_point = side == Side::left ? format.kernel->left_zero_point : 0;
    std::vector<float> units(format.stretches());
    std::vector<std::int16_t> words(2 * format.padded_words());
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(words.data());
    Tensor values = Tensor::zeros(rows.rows(), rows.columns());
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      format.quantize(side, {rows.row(r)}, 1, {reinterpret_cast<Word*>(words.data())},
                      units.data());
      for (std::size_t i = 0; i < rows.columns(); ++i) {
        const int element =
            type() != Arithmetic::int8 ? words[i] : static_cast<std::int8_t>(bytes[i] - zero_point);
        values.row(r)[i] =
            units[i * units.size() / format.padded_depth()] * static_cast<float>(element);
      }
    }
    return values;
  }
};

TEST_P(IntegerProduct, IsExactOnExtremeRowsByEveryMethod) {
  for (const std::size_t depth : {128, 1024}) {
    const RowFormat format = format_for(depth);
    const Tensor left = extreme_rows(23, depth);
    const Tensor right = extreme_rows(130, depth);
    const Scratch<Word> memory(PackedMatrix::words_needed(format, right.rows()));
    const PackedMatrix packed(format, right.rows(), memory.data());
    packed.pack_columns(0, packed.panel_count(), [&](std::size_t first, std::size_t, float*) {
      return cpu::Strided<const float>{right.row(first), depth};
    });

    const Tensor direct = Tensor::zeros(left.rows(), right.rows());
    const DirectProduct product({left.row(0), depth}, left.rows(), packed,
                                {{direct.row(0), direct.columns()}});
    product.prepare(0, left.rows());
    product.multiply();
    const LinearWeights exact{rounded(right, Side::right), {}};
    EXPECT_TRUE(near(direct,
                     reference->linear(rounded(left, Side::left),
                                       *reference->pack({&exact, 1}, type()), Activation::identity),
                     4e-7 * static_cast<double>(depth)));

    for (int levels = 1; levels <= format.strassen_levels; ++levels) {
      const Tensor out = Tensor::zeros(left.rows(), right.rows());
      const StrassenProduct strassen({left.row(0), depth}, left.rows(), packed,
                                     {{out.row(0), out.columns()}}, levels);
      strassen.prepare(0, strassen.block_rows());
      strassen.multiply(0, strassen.groups());
      EXPECT_TRUE(same_bits(out, direct)) << levels << " levels";
    }
  }
}

TEST_P(IntegerProduct, RotationKeepsLengthsAndSpreadsAnOutlier) {
  const RowKernels& kernels = *GetParam().kernels.rows;
  for (std::size_t outlier = 0; outlier < 384; ++outlier) {
    std::vector<float> row(384);
    row[outlier] = 1;
    kernels.rotate(row.data(), row.size(), row.data());
    EXPECT_NEAR(std::inner_product(row.begin(), row.end(), row.begin(), 0.F), 1, 1e-5);
    EXPECT_NEAR(std::abs(std::ranges::max(row, {}, [](float x) { return std::abs(x); })),
                1 / std::sqrt(outlier < 256 ? 256 : 128), 1e-6);
  }
}

std::vector<Backend> integer_backends() {
  std::vector<Backend> backends = all_backends();
  std::erase_if(backends,
                [](const Backend& backend) { return backend.type == Arithmetic::float32; });
  return backends;
}

INSTANTIATE_TEST_SUITE_P(Cpu, IntegerProduct, ::testing::ValuesIn(integer_backends()),
                         backend_name);

}  // namespace
}  // namespace mpnet::testing

#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "backends/cpu/cpu_ops.h"
#include "backends/reference/reference_ops.h"

namespace mpnet::testing {

struct Backend {
  std::string name;
  cpu::KernelSet kernels;
  Arithmetic type;
  std::function<std::unique_ptr<Ops>()> open_gpu{};  ///< If set, in place of the kernels.

  std::unique_ptr<Ops> open(ThreadPool& pool) const {
    return open_gpu ? open_gpu() : make_cpu_ops(kernels, pool);
  }
};

/// Each arithmetic on each instruction set that this processor has or that we can emulate.
std::vector<Backend> all_backends();
std::vector<Backend> gpu_backends();

std::string backend_name(const ::testing::TestParamInfo<Backend>& info);
void PrintTo(const Backend& backend, std::ostream* out);  // NOLINT: GoogleTest's name.

class BackendTest : public ::testing::TestWithParam<Backend> {
 protected:
  static Arithmetic type() { return GetParam().type; }

  /// The error that a product may have, as a share of its typical size, |x| |w| / √depth. It is
  /// some ten standard deviations of the rounding.
  static double tolerance();
  /// The same for attention, which on the CPU stays in int16 even when the layers are in int8.
  static double attention_tolerance();

  Tensor gaussian(std::size_t rows, std::size_t columns, float deviation = 1, float mean = 0);

  std::mt19937 random{1};
  ThreadPool pool{3};
  const std::unique_ptr<Ops> ops = GetParam().open(pool);
  const std::unique_ptr<Ops> reference = make_reference_ops();
};

/// Rows [first, first + count) as a tensor of their own.
Tensor rows_of(const Tensor& x, std::size_t first, std::size_t count);

::testing::AssertionResult near(const Tensor& actual, const Tensor& expected, double tolerance);
::testing::AssertionResult same_bits(const Tensor& actual, const Tensor& expected);

}  // namespace mpnet::testing

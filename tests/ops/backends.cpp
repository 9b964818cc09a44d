#include "backends.h"

#include <algorithm>
#include <cmath>

#include "emulated/emulated.h"

namespace mpnet::testing {
namespace {

std::vector<std::pair<std::string, cpu::KernelSet>> kernel_sets() {
  using namespace cpu;
  const std::vector<InstructionSet> available = available_instruction_sets();
  std::vector<std::pair<std::string, KernelSet>> sets;
  sets.reserve(available.size());
  for (const InstructionSet isa : available) sets.emplace_back(to_string(isa), kernel_set(isa));
#if defined(__x86_64__)
  if (available.back() != InstructionSet::portable) {
    KernelSet other = kernel_set(InstructionSet::avx2);
    other.attention_i16 = other.i16 = other.i16 == &kAvx2I16 ? &kAvx2I16ForZen1 : &kAvx2I16;
    sets.emplace_back("avx2_with_its_other_tile", other);
  }
  if (available.back() == InstructionSet::avx512_vnni) {
    KernelSet other = kernel_set(InstructionSet::avx512_vnni);
    other.attention_i16 = other.i16 =
        other.i16 == &kAvx512VnniI16 ? &kAvx512VnniI16ForZen : &kAvx512VnniI16;
    sets.emplace_back("avx512_vnni_with_its_other_tile", other);
  }
  const KernelSet best = kernel_set(available.back());
  const RowKernels* wide = &emulated_wide_row_kernels();
  sets.push_back(
      {"emulated_avx_vnni", {best.rows, best.f32, &kEmulatedAvxVnniI16, &kEmulatedAvxVnniI8}});
  sets.push_back({"emulated_avx512",
                  {wide, &kEmulatedAvx512F32, &kEmulatedAvx512I16, &kEmulatedAvx512I8,
                   &kEmulatedAvx512NarrowF32, &kEmulatedAvx512WideF32}});
  sets.push_back({"emulated_avx512_vnni",
                  {wide, &kEmulatedAvx512F32, &kEmulatedAvx512VnniI16, &kEmulatedAvx512VnniI8}});
  sets.push_back(
      {"emulated_avx512_vnni_for_zen",
       {wide, &kEmulatedAvx512F32, &kEmulatedAvx512VnniI16ForZen, &kEmulatedAvx512VnniI8,
        &kEmulatedAvx512NarrowF32, &kEmulatedAvx512WideF32, &kEmulatedAvx512VnniWideI16ForZen}});
#endif
  return sets;
}

}  // namespace

std::vector<Backend> all_backends() {
  std::vector<Backend> backends;
  for (const auto& [name, kernels] : kernel_sets()) {
    for (const auto& [suffix, type] : {std::pair{"_float32", Arithmetic::float32},
                                       {"_fine_int16", Arithmetic::fine_int16},
                                       {"_int16", Arithmetic::int16},
                                       {"_int8", Arithmetic::int8}}) {
      backends.push_back({name + suffix, kernels, type});
    }
  }
  return backends;
}

std::string backend_name(const ::testing::TestParamInfo<Backend>& info) { return info.param.name; }

void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }  // NOLINT

double BackendTest::tolerance() {
  if (type() == Arithmetic::float32) return 2e-5;
  if (type() == Arithmetic::fine_int16) return 8e-4;
  if (type() == Arithmetic::float16) return 3e-3;
  if (type() == Arithmetic::bfloat16) return 8 * 3e-3;  // It has three bits fewer.
  return type() == Arithmetic::int16 ? 3e-3 : 0.12;
}

double BackendTest::attention_tolerance() {
  return GetParam().open_gpu ? tolerance() : std::min(tolerance(), 2e-3);
}

Tensor BackendTest::gaussian(std::size_t rows, std::size_t columns, float deviation, float mean) {
  Tensor x = Tensor::zeros(rows, columns);
  std::normal_distribution<float> normal(mean, deviation);
  std::generate_n(x.row(0), x.size(), [&] { return normal(random); });
  return x;
}

Tensor rows_of(const Tensor& x, std::size_t first, std::size_t count) {
  Tensor part = Tensor::zeros(count, x.columns());
  std::copy_n(x.row(first), part.size(), part.row(0));
  return part;
}

::testing::AssertionResult near(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.rows() != expected.rows() || actual.columns() != expected.columns()) {
    return ::testing::AssertionFailure() << "the shapes differ";
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(static_cast<double>(actual.row(0)[i]) - expected.row(0)[i]) <= tolerance) continue;
    return ::testing::AssertionFailure()
           << "(" << i / actual.columns() << ", " << i % actual.columns() << ") is "
           << actual.row(0)[i] << ", not " << expected.row(0)[i] << " ± " << tolerance;
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult same_bits(const Tensor& actual, const Tensor& expected) {
  return near(actual, expected, 0);
}

}  // namespace mpnet::testing

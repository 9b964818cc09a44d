// Highway compiles this file once for each of its targets.

#include "backends/cpu/kernels/row_kernels.h"

#include <bit>
#include <numbers>

// Only the vector widths that have product kernels, and the baseline.
#define HWY_DISABLED_TARGETS \
  ~(HWY_AVX3 | HWY_AVX2 | (HWY_ARCH_ARM ? HWY_NEON | (HWY_NEON << 1) : 0) | HWY_EMU128 | HWY_SCALAR)

#include "backends/cpu/kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/row_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mpnet::cpu::HWY_NAMESPACE {
namespace {

#include "backends/cpu/kernels/rows-inl.h"

}  // namespace
}  // namespace mpnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mpnet::cpu {

const RowKernels& row_kernels([[maybe_unused]] InstructionSet isa) {
#if HWY_TARGETS & HWY_AVX3
  if (isa == InstructionSet::avx512 || isa == InstructionSet::avx512_vnni)
    return N_AVX3::kRowKernels;
#endif
#if HWY_TARGETS & HWY_AVX2
  if (isa != InstructionSet::portable) return N_AVX2::kRowKernels;
#endif
  return HWY_STATIC_DISPATCH(kRowKernels);
}

}  // namespace mpnet::cpu
#endif

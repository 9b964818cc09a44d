#include "backends/cpu/kernels/kernel_set.h"

namespace mpnet::cpu {

KernelSet kernel_set(InstructionSet isa) {
  const RowKernels* rows = &row_kernels(isa);
  switch (isa) {
#if defined(__x86_64__)
    case InstructionSet::avx2:
      return {rows, &kAvx2F32, __builtin_cpu_is("znver1") ? &kAvx2I16ForZen1 : &kAvx2I16, &kAvx2I8};
    case InstructionSet::avx_vnni:
      return {rows, &kAvx2F32, &kAvxVnniI16, &kAvxVnniI8};
    case InstructionSet::avx512:
      return {rows, &kAvx512F32, &kAvx512I16, &kAvx512I8, &kAvx512NarrowF32, &kAvx512WideF32};
    case InstructionSet::avx512_vnni:
      if (__builtin_cpu_is("amd")) {
        return {rows,
                &kAvx512F32,
                &kAvx512VnniI16ForZen,
                &kAvx512VnniI8,
                &kAvx512NarrowF32,
                &kAvx512WideF32,
                &kAvx512VnniWideI16ForZen};
      }
      return {rows,           &kAvx512F32,       &kAvx512VnniI16,
              &kAvx512VnniI8, &kAvx512NarrowF32, &kAvx512WideF32};
#elif defined(__aarch64__)
    case InstructionSet::neon:
      return {
          .rows = rows, .f32 = &kNeonF32, .i16 = &kNeonI16, .i8 = &kNeonI8, .int16_is_fast = false};
    case InstructionSet::neon_dot:
      return {.rows = rows,
              .f32 = &kNeonF32,
              .i16 = &kNeonI16,
              .i8 = &kNeonDotI8,
              .int16_is_fast = false};
#endif
    default:
      return {.rows = rows,
              .f32 = &kPortableF32,
              .i16 = &kPortableI16,
              .i8 = &kPortableI8,
              .int16_is_fast = false};
  }
}

}  // namespace mpnet::cpu

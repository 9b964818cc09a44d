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
      return {rows, &kAvx512F32, &kAvx512I16, &kAvx512I8};
    case InstructionSet::avx512_vnni:
      return {rows, &kAvx512F32, &kAvx512VnniI16, &kAvx512VnniI8};
#elif defined(__aarch64__)
    case InstructionSet::neon:
      return {rows, &kNeonF32, &kNeonI16, &kNeonI8, false};
    case InstructionSet::neon_dot:
      return {rows, &kNeonF32, &kNeonI16, &kNeonDotI8, false};
#endif
    default:
      return {rows, &kPortableF32, &kPortableI16, &kPortableI8, false};
  }
}

}  // namespace mpnet::cpu

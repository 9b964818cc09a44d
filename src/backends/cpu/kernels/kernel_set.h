#pragma once

#include "backends/cpu/kernels/product_kernel.h"
#include "backends/cpu/kernels/row_kernels.h"
#include "base/instruction_set.h"

namespace mpnet::cpu {

/// All the code that differs between instruction sets.
struct KernelSet {
  const RowKernels* rows;
  const ProductKernel* f32;
  const ProductKernel* i16;
  const ProductKernel* i8;
  // Attention's products have few columns, which a tile of another width may fit better.
  const ProductKernel* narrow_f32 = f32;
  const ProductKernel* attention_f32 = f32;
  const ProductKernel* attention_i16 = i16;
  bool int16_is_fast = true;  ///< Faster than float32.

  const ProductKernel& product(Arithmetic arithmetic) const {
    if (arithmetic == Arithmetic::float32) return *f32;
    return arithmetic == Arithmetic::int8 ? *i8 : *i16;
  }
};

/// `isa` must be one of `available_instruction_sets()`.
KernelSet kernel_set(InstructionSet isa);

// Each is defined in the file that bears its instruction set's name.
extern const ProductKernel kPortableF32, kPortableI16, kPortableI8;
extern const ProductKernel kAvx2F32, kAvx2I16, kAvx2I16ForZen1, kAvx2I8;
extern const ProductKernel kAvxVnniI16, kAvxVnniI8;
extern const ProductKernel kAvx512F32, kAvx512NarrowF32, kAvx512WideF32, kAvx512I16, kAvx512I8;
extern const ProductKernel kAvx512VnniI16, kAvx512VnniI8;
extern const ProductKernel kAvx512VnniI16ForZen, kAvx512VnniWideI16ForZen;
extern const ProductKernel kNeonF32, kNeonI16, kNeonI8;
extern const ProductKernel kNeonDotI8;

}  // namespace mpnet::cpu

#pragma once

#include "backends/cpu/kernels/kernel_set.h"

namespace mpnet::cpu {

/// The product kernels' own sources, with SIMDe in place of the instructions.
extern const ProductKernel kEmulatedAvxVnniI16, kEmulatedAvxVnniI8;
extern const ProductKernel kEmulatedAvx512F32, kEmulatedAvx512NarrowF32, kEmulatedAvx512WideF32,
    kEmulatedAvx512I16, kEmulatedAvx512I8;
extern const ProductKernel kEmulatedAvx512VnniI16, kEmulatedAvx512VnniI8;
extern const ProductKernel kEmulatedAvx512VnniI16ForZen, kEmulatedAvx512VnniWideI16ForZen;

/// The row kernels' own sources, on vectors as wide as AVX-512's.
const RowKernels& emulated_wide_row_kernels();

}  // namespace mpnet::cpu

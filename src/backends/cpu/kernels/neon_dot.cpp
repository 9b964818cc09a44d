#include <arm_neon.h>

#include "backends/cpu/kernels/target.h"

#ifdef __clang__
MPNET_BEGIN_TARGET("dotprod")
#else
MPNET_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#endif

#include "backends/cpu/kernels/tile-inl.h"

namespace mpnet::cpu {
namespace {

struct NeonDot {
  using Vector = Word __attribute__((vector_size(16)));

  static HWY_INLINE Vector multiply_add_bytes(Vector sum, Vector a, Vector b) {
    return Vector(vdotq_s32(int32x4_t(sum), int8x16_t(a), int8x16_t(b)));
  }
};

}  // namespace

constexpr ProductKernel kNeonDotI8 =
    make_kernel<PlainTile<NeonDot, NeonDot::multiply_add_bytes, 6, 4>, Element::i8>();

}  // namespace mpnet::cpu

MPNET_END_TARGET

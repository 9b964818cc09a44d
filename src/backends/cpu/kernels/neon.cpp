#include <arm_neon.h>

#include "backends/cpu/kernels/tile-inl.h"

namespace mpnet::cpu {
namespace {

struct Neon {
  using Vector = Word __attribute__((vector_size(16)));

  static HWY_INLINE float32x4_t multiply_add_floats(float32x4_t sum, Vector a, Vector b) {
    return vfmaq_f32(sum, float32x4_t(a), float32x4_t(b));
  }
  static HWY_INLINE Vector multiply_add_int16(Vector sum, Vector a, Vector b) {
    const auto x = int16x8_t(a);
    const auto y = int16x8_t(b);
    return sum +
           Vector(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
  }
  // No element is -128, so two products fit in an int16.
  static HWY_INLINE Vector multiply_add_bytes(Vector sum, Vector a, Vector b) {
    const auto x = int8x16_t(a);
    const auto y = int8x16_t(b);
    const int16x8_t pairs =
        vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y));
    return Vector(vpadalq_s16(int32x4_t(sum), pairs));
  }
};

}  // namespace

constexpr ProductKernel kNeonF32 =
    make_kernel<PlainTile<Neon, Neon::multiply_add_floats, 6, 4>, Element::f32>();
constexpr ProductKernel kNeonI16 =
    make_kernel<PlainTile<Neon, Neon::multiply_add_int16, 4, 4>, Element::i16>();
constexpr ProductKernel kNeonI8 =
    make_kernel<PlainTile<Neon, Neon::multiply_add_bytes, 4, 4>, Element::i8>();

}  // namespace mpnet::cpu

// Kernels in the compiler's generic vectors, for any processor.

#include "backends/cpu/kernels/tile-inl.h"

namespace mpnet::cpu {
namespace {

struct Portable {
  using Vector = Word __attribute__((vector_size(16)));
  using Signed = std::int32_t __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));

  static HWY_INLINE Floats multiply_add_floats(Floats sum, Vector a, Vector b) {
    return sum + Floats(a) * Floats(b);
  }

  template <int kBits>
  static HWY_INLINE Vector multiply_add_integers(Vector sum, Vector a, Vector b) {
    MPNET_UNROLL
    for (int shift = 0; shift < 32; shift += kBits) {
      sum += Vector((Signed(a << shift) >> (32 - kBits)) * (Signed(b << shift) >> (32 - kBits)));
    }
    return sum;
  }
};

}  // namespace

constexpr ProductKernel kPortableF32 =
    make_kernel<PlainTile<Portable, Portable::multiply_add_floats, 3, 4>, Element::f32>();
constexpr ProductKernel kPortableI16 =
    make_kernel<PlainTile<Portable, Portable::multiply_add_integers<16>, 3, 2>, Element::i16>();
constexpr ProductKernel kPortableI8 =
    make_kernel<PlainTile<Portable, Portable::multiply_add_integers<8>, 3, 2>, Element::i8>();

}  // namespace mpnet::cpu

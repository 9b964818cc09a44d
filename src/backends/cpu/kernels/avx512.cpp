#include <immintrin.h>

#include "backends/cpu/kernels/target.h"

MPNET_BEGIN_TARGET("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")

#include "backends/cpu/kernels/grouped_tile-inl.h"
#include "backends/cpu/kernels/paired_tile-inl.h"

namespace mpnet::cpu {
namespace {

struct Avx512 {
  using Vector = Word __attribute__((vector_size(64)));

  static HWY_INLINE __m512 multiply_add_floats(__m512 sum, Vector a, Vector b) {
    return _mm512_fmadd_ps(__m512(a), __m512(b), sum);
  }
  static HWY_INLINE Vector multiply_add_int16(Vector sum, Vector a, Vector b) {
    return sum + Vector(_mm512_madd_epi16(__m512i(a), __m512i(b)));
  }
  static HWY_INLINE Vector multiply_bytes(Vector a, Vector b) {
    return Vector(_mm512_maddubs_epi16(__m512i(a), __m512i(b)));
  }
};

}  // namespace

constexpr ProductKernel kAvx512F32 =
    make_kernel<PlainTile<Avx512, Avx512::multiply_add_floats, 8, 3>, Element::f32>();
constexpr ProductKernel kAvx512WideF32 =
    make_kernel<PlainTile<Avx512, Avx512::multiply_add_floats, 6, 4>, Element::f32>();
constexpr ProductKernel kAvx512NarrowF32 =
    make_kernel<PlainTile<Avx512, Avx512::multiply_add_floats, 8, 1>, Element::f32>();
constexpr ProductKernel kAvx512I16 = make_kernel<PairedTile<Avx512, 6, 2>, Element::i16>();
constexpr ProductKernel kAvx512I8 = make_kernel<GroupedTile<Avx512, 6, 4>, Element::i8>();

}  // namespace mpnet::cpu

MPNET_END_TARGET

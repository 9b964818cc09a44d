#include <immintrin.h>

#include "backends/cpu/kernels/target.h"

MPNET_BEGIN_TARGET("avx2,fma")

#include "backends/cpu/kernels/grouped_tile-inl.h"
#include "backends/cpu/kernels/paired_tile-inl.h"

namespace mpnet::cpu {
namespace {

struct Avx2 {
  using Vector = Word __attribute__((vector_size(32)));

  static HWY_INLINE __m256 multiply_add_floats(__m256 sum, Vector a, Vector b) {
    return _mm256_fmadd_ps(__m256(a), __m256(b), sum);
  }
  static HWY_INLINE Vector multiply_add_int16(Vector sum, Vector a, Vector b) {
    return sum + Vector(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  }
  static HWY_INLINE Vector multiply_bytes(Vector a, Vector b) {
    return Vector(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
  }
};

}  // namespace

constexpr ProductKernel kAvx2F32 =
    make_kernel<PlainTile<Avx2, Avx2::multiply_add_floats, 6, 2>, Element::f32>();
constexpr ProductKernel kAvx2I16 = make_kernel<PairedTile<Avx2, 4, 2>, Element::i16>();
// The first Zen splits each instruction in two, and is short of issue slots rather than of loads.
constexpr ProductKernel kAvx2I16ForZen1 =
    make_kernel<PairedTile<Avx2, 3, 4, Pairing{.hold_panel = false}>, Element::i16>();
constexpr ProductKernel kAvx2I8 = make_kernel<GroupedTile<Avx2, 6, 2>, Element::i8>();

}  // namespace mpnet::cpu

MPNET_END_TARGET

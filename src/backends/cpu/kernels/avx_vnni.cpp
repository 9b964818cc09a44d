#include <immintrin.h>

#include "backends/cpu/kernels/target.h"

MPNET_BEGIN_TARGET("avx2,fma,avxvnni")

#include "backends/cpu/kernels/tile-inl.h"

namespace mpnet::cpu {
namespace {

struct AvxVnni {
  using Vector = Word __attribute__((vector_size(32)));

  static HWY_INLINE Vector multiply_add_int16(Vector sum, Vector a, Vector b) {
    return Vector(_mm256_dpwssd_avx_epi32(__m256i(sum), __m256i(a), __m256i(b)));
  }
  static HWY_INLINE Vector multiply_add_bytes(Vector sum, Vector a, Vector b) {
    return Vector(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(a), __m256i(b)));
  }
};

}  // namespace

constexpr ProductKernel kAvxVnniI16 =
    make_kernel<PlainTile<AvxVnni, AvxVnni::multiply_add_int16, 6, 2>, Element::i16>();
constexpr ProductKernel kAvxVnniI8 =
    make_kernel<PlainTile<AvxVnni, AvxVnni::multiply_add_bytes, 6, 2, 128>, Element::i8>();

}  // namespace mpnet::cpu

MPNET_END_TARGET

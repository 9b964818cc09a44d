#include <immintrin.h>

#include "backends/cpu/kernels/target.h"

MPNET_BEGIN_TARGET("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")

#include "backends/cpu/kernels/paired_tile-inl.h"

namespace mpnet::cpu {
namespace {

struct Avx512Vnni {
  using Vector = Word __attribute__((vector_size(64)));

  static HWY_INLINE Vector multiply_add_int16(Vector sum, Vector a, Vector b) {
    return Vector(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
  }
  static HWY_INLINE Vector multiply_add_bytes(Vector sum, Vector a, Vector b) {
    return Vector(_mm512_dpbusd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
  }
};

}  // namespace

constexpr ProductKernel kAvx512VnniI16 =
    make_kernel<PlainTile<Avx512Vnni, Avx512Vnni::multiply_add_int16, 6, 4>, Element::i16>();
// Zen has two ports that multiply and two more that only add. The taller tile needs less from the
// cache, and the wider one fits a head of 64.
constexpr Pairing kZen{.plain_vectors = 1, .strassen = false};
constexpr ProductKernel kAvx512VnniI16ForZen =
    make_kernel<PairedTile<Avx512Vnni, 7, 3, kZen>, Element::i16>();
constexpr ProductKernel kAvx512VnniWideI16ForZen =
    make_kernel<PairedTile<Avx512Vnni, 5, 4, kZen>, Element::i16>();
constexpr ProductKernel kAvx512VnniI8 =
    make_kernel<PlainTile<Avx512Vnni, Avx512Vnni::multiply_add_bytes, 6, 4, 128>, Element::i8>();

}  // namespace mpnet::cpu

MPNET_END_TARGET

#include <immintrin.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>

#include "emulated.h"

#define MPNET_BEGIN_TARGET(features)
#define MPNET_END_TARGET

// NOLINTBEGIN(bugprone-suspicious-include,
// readability-identifier-naming)
#define __m256i simde__m256i
#define __m512i simde__m512i
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
#define _mm512_dpbusd_epi32 simde_mm512_dpbusd_epi32
#define _mm512_dpwssd_epi32 simde_mm512_dpwssd_epi32
#define _mm512_fmadd_ps simde_mm512_fmadd_ps
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_maddubs_epi16 simde_mm512_maddubs_epi16

#define kAvxVnniI16 kEmulatedAvxVnniI16
#define kAvxVnniI8 kEmulatedAvxVnniI8
#define kAvx512F32 kEmulatedAvx512F32
#define kAvx512NarrowF32 kEmulatedAvx512NarrowF32
#define kAvx512WideF32 kEmulatedAvx512WideF32
#define kAvx512I16 kEmulatedAvx512I16
#define kAvx512I8 kEmulatedAvx512I8
#define kAvx512VnniI16 kEmulatedAvx512VnniI16
#define kAvx512VnniI16ForZen kEmulatedAvx512VnniI16ForZen
#define kAvx512VnniWideI16ForZen kEmulatedAvx512VnniWideI16ForZen
#define kAvx512VnniI8 kEmulatedAvx512VnniI8

#include "backends/cpu/kernels/avx512.cpp"
#include "backends/cpu/kernels/avx512_vnni.cpp"
#include "backends/cpu/kernels/avx_vnni.cpp"
// NOLINTEND(bugprone-suspicious-include,
// readability-identifier-naming)

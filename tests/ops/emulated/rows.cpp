// Highway cannot run on SIMDe, so this stands in for the few operations of it that the row kernels
// use, as plain loops over 16 lanes.

#include <hwy/detect_targets.h>

#include <array>
#include <bit>
#include <numbers>
#include <numeric>

#include "backends/cpu/kernels/target.h"
#include "emulated.h"

#define HWY_NAMESPACE sixteen_lanes
#undef HWY_TARGET
#define HWY_TARGET HWY_AVX3
#define HWY_ATTR
#define HWY_MEM_OPS_MIGHT_FAULT 0
#undef HWY_INLINE
#define HWY_INLINE inline

// NOLINTBEGIN(readability-identifier-naming)
namespace hwy::sixteen_lanes {

constexpr std::size_t kCount = 16;

template <class T>
using Lanes = std::array<T, kCount>;

template <class Function>
auto each(Function lane) {
  Lanes<decltype(lane(0))> lanes;
  for (std::size_t i = 0; i < kCount; ++i) lanes[i] = lane(i);
  return lanes;
}

// clang-format off
template <class T, std::size_t = kCount> struct CappedTag { using Lane = T; };
template <class T, class> using Rebind = CappedTag<T>;
template <class D> using RebindToSigned = Rebind<std::int32_t, D>;
template <class D> using Vec = Lanes<typename D::Lane>;
template <class D> constexpr std::size_t MaxLanes(D) { return kCount; }

#define LANEWISE(expression) { return each([&]([[maybe_unused]] std::size_t i) { return expression; }); }
template <class D, class T> Vec<D> Set(D, T x) LANEWISE(static_cast<typename D::Lane>(x))
template <class D> Vec<D> Iota(D, int first) LANEWISE(first + static_cast<int>(i))
template <class D, class T> Vec<D> LoadU(D, const T* from) LANEWISE(from[i])
template <class D, class V> Vec<D> BitCast(D, V a) LANEWISE(std::bit_cast<typename D::Lane>(a[i]))
template <class D, class V> Vec<D> ConvertTo(D, V a) LANEWISE(static_cast<float>(a[i]))
template <class D, class V> Vec<D> TruncateTo(D, V a) LANEWISE(static_cast<typename D::Lane>(a[i]))
template <class D> Lanes<bool> FirstN(D, std::size_t count) LANEWISE(i < count)
template <class D> Vec<D> MaskedLoad(Lanes<bool> mask, D, const float* from) LANEWISE(mask[i] ? from[i] : 0)
template <class V, class D> void BlendedStore(V a, Lanes<bool> mask, D, float* to) { std::copy_n(a.begin(), std::ranges::count(mask, true), to); }
template <class V> V Add(V a, V b) LANEWISE(a[i] + b[i])
template <class V> V Sub(V a, V b) LANEWISE(a[i] - b[i])
template <class V> V Mul(V a, V b) LANEWISE(a[i] * b[i])
template <class V> V Div(V a, V b) LANEWISE(a[i] / b[i])
template <class V> V And(V a, V b) LANEWISE(a[i] & b[i])
template <class V> V Xor(V a, V b) LANEWISE(a[i] ^ b[i])
template <class V> V Min(V a, V b) LANEWISE(a[i] < b[i] ? a[i] : b[i])
template <class V> V Max(V a, V b) LANEWISE(a[i] > b[i] ? a[i] : b[i])
template <class V> V Abs(V a) LANEWISE(std::abs(a[i]))
template <class V> V MulAdd(V a, V b, V c) LANEWISE(std::fma(a[i], b[i], c[i]))
template <class V> V MulSub(V a, V b, V c) LANEWISE(std::fma(a[i], b[i], -c[i]))
template <class V> V NegMulAdd(V a, V b, V c) LANEWISE(std::fma(-a[i], b[i], c[i]))
template <int kBits, class V> V ShiftLeft(V a) LANEWISE(a[i] << kBits)
template <int kBits, class V> V ShiftRight(V a) LANEWISE(a[i] >> kBits)
template <class V> V Sqrt(V a) LANEWISE(std::sqrt(a[i]))
template <class V> Lanes<bool> Lt(V a, V b) LANEWISE(a[i] < b[i])
template <class V> Lanes<bool> Eq(V a, V b) LANEWISE(a[i] == b[i])
template <class V> V IfThenElse(Lanes<bool> mask, V a, V b) LANEWISE(mask[i] ? a[i] : b[i])
template <class V> V IfThenZeroElse(Lanes<bool> mask, V b) { return IfThenElse(mask, V{}, b); }
template <class V> V Shuffle2301(V a) LANEWISE(a[i ^ 1])
template <class V> V Shuffle1032(V a) LANEWISE(a[i ^ 2])
template <class V> V SwapAdjacentBlocks(V a) LANEWISE(a[i ^ 4])
template <class V, class I> V TableLookupLanes(V a, I indices) LANEWISE(a[indices[i]])
template <class D, class V> V SumOfLanes(D, V a) LANEWISE(std::accumulate(a.begin(), a.end(), 0.F))
template <class D, class V> V MaxOfLanes(D, V a) LANEWISE(*std::max_element(a.begin(), a.end()))
template <class D, class V> V RebindMask(D, V mask) { return mask; }
template <class D, class V> V IndicesFromVec(D, V indices) { return indices; }
template <class V> float GetLane(V a) { return a[0]; }
template <class V, class D, class T> void StoreU(V a, D, T* to) { std::copy(a.begin(), a.end(), to); }
// clang-format on

}  // namespace hwy::sixteen_lanes
// NOLINTEND(readability-identifier-naming)

namespace mpnet::cpu {
namespace {
#include "backends/cpu/kernels/rows-inl.h"
}  // namespace

const RowKernels& emulated_wide_row_kernels() { return kRowKernels; }

}  // namespace mpnet::cpu

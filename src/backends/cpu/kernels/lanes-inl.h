// Part of row_kernels.cpp, included once for each target: walking along a row in vectors.

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kWidestVector>;
using Integers = hn::RebindToSigned<Floats>;
using Words = hn::Rebind<Word, Floats>;
using Vector = hn::Vec<Floats>;

inline constexpr Floats kFloats;
inline constexpr Integers kIntegers;
inline constexpr Words kWords;
inline constexpr std::size_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector load(const float* values) { return hn::LoadU(kFloats, values); }
HWY_INLINE void store(Vector vector, float* values) { hn::StoreU(vector, kFloats, values); }
HWY_INLINE float sum_of(Vector vector) { return hn::GetLane(hn::SumOfLanes(kFloats, vector)); }
HWY_INLINE float max_of(Vector vector) { return hn::GetLane(hn::MaxOfLanes(kFloats, vector)); }

// A whole vector's place in a row.
struct Whole {
  std::size_t index;

  HWY_INLINE Vector get(const void* row, float /*fill*/ = 0) const {
    return load(static_cast<const float*>(row) + index);
  }
  HWY_INLINE void put(Vector vector, float* row) const { store(vector, row + index); }
};

// The place of a row's last few elements. It touches nothing beyond them, and reads `fill` there.
struct Tail {
  std::size_t index;
  std::size_t count;

#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_INLINE Vector get(const void* row, float fill = 0) const {
    float lanes[kLanes];
    store(splat(fill), lanes);
    std::memcpy(lanes, static_cast<const float*>(row) + index, count * sizeof(float));
    return load(lanes);
  }
  HWY_INLINE void put(Vector vector, float* row) const {
    float lanes[kLanes];
    store(vector, lanes);
    std::memcpy(row + index, lanes, count * sizeof(float));
  }
#else
  HWY_INLINE Vector get(const void* row, float fill = 0) const {
    const auto inside = hn::FirstN(kFloats, count);
    return hn::IfThenElse(inside,
                          hn::MaskedLoad(inside, kFloats, static_cast<const float*>(row) + index),
                          splat(fill));
  }
  HWY_INLINE void put(Vector vector, float* row) const {
    hn::BlendedStore(vector, hn::FirstN(kFloats, count), kFloats, row + index);
  }
#endif
};

template <class Visit>
HWY_INLINE void for_each_vector(std::size_t count, const Visit& visit) {
  const std::size_t rest = count % kLanes;
  for (std::size_t i = 0; i < count - rest; i += kLanes) visit(Whole{i});
  if (rest != 0) visit(Tail{count - rest, rest});
}

// Calls visit<n>(index) for groups of n whole vectors, four at a time while they last.
template <class Visit>
HWY_INLINE void for_each_group(std::size_t count, const Visit& visit) {
  std::size_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) visit.template operator()<4>(i);
  for (; i < count; i += kLanes) visit.template operator()<1>(i);
}

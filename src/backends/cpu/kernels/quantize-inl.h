// Part of row_kernels.cpp, included once for each target: from floats to integers.

inline constexpr std::size_t kRotationBlock = 2 * kRotationGranule;

// Without random signs, a Hadamard matrix would gather a row's mean into one element. Each entry
// also carries the factor that makes the whole block's matrix orthogonal.
inline constexpr auto kSigns = [] {
  std::array<float, kRotationBlock> signs{};
  std::uint64_t state = 1;
  for (float& sign : signs) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    sign = state >> 63 == 0 ? 1.F / 16 : -1.F / 16;
  }
  return signs;
}();

// The Hadamard butterflies between the lanes of one vector, from kSpan apart upwards.
template <std::size_t kSpan, class V>
HWY_INLINE V mix_lanes(V x) {
  if constexpr (kSpan >= kLanes) {
    return x;
  } else {
    const auto lane = hn::Iota(kIntegers, 0);
    const auto span = hn::Set(kIntegers, kSpan);
    const auto upper = hn::RebindMask(kFloats, hn::Eq(hn::And(lane, span), span));
    V partner = x;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (kSpan == 1) partner = hn::Shuffle2301(x);
    if constexpr (kSpan == 2) partner = hn::Shuffle1032(x);
    if constexpr (kSpan == 4) partner = hn::SwapAdjacentBlocks(x);
    if constexpr (kSpan == 8) {
      partner = hn::TableLookupLanes(x, hn::IndicesFromVec(kFloats, hn::Xor(lane, span)));
    }
#endif
    return mix_lanes<2 * kSpan>(hn::MulAdd(x, hn::IfThenElse(upper, splat(-1), splat(1)), partner));
  }
}

// The butterflies between whole vectors.
template <std::size_t kCount>
HWY_INLINE void mix_vectors(Vector (&x)[kCount]) {
  MPNET_UNROLL
  for (std::size_t span = 1; span < kCount; span *= 2) {
    MPNET_UNROLL
    for (std::size_t i = 0; i < kCount; ++i) {
      if ((i & span) != 0) continue;
      const Vector sum = hn::Add(x[i], x[i + span]);
      x[i + span] = hn::Sub(x[i], x[i + span]);
      x[i] = sum;
    }
  }
}

// The butterflies from kSpan elements apart upwards, up to three rounds for each trip to memory.
template <std::size_t kSize, std::size_t kSpan>
HWY_INLINE void mix_block(float* block) {
  if constexpr (kSpan < kSize) {
    constexpr std::size_t kCount = std::min<std::size_t>(8, kSize / kSpan);
    for (std::size_t i = 0; i < kSize / kCount; i += kLanes) {
      float* const first = block + i / kSpan * kSpan * kCount + i % kSpan;
      Vector x[kCount];
      MPNET_UNROLL
      for (std::size_t v = 0; v < kCount; ++v) x[v] = load(first + v * kSpan);
      mix_vectors(x);
      MPNET_UNROLL
      for (std::size_t v = 0; v < kCount; ++v) store(x[v], first + v * kSpan);
    }
    mix_block<kSize, kSpan * kCount>(block);
  }
}

template <std::size_t kSize>
HWY_INLINE void rotate_block(const float* in, float* out) {
  constexpr std::size_t kCount = 4;
  for (std::size_t i = 0; i < kSize; i += kCount * kLanes) {
    Vector x[kCount];
    MPNET_UNROLL
    for (std::size_t v = 0; v < kCount; ++v) {
      Vector signs = load(kSigns.data() + i + v * kLanes);
      if constexpr (kSize != kRotationBlock)
        signs = hn::Mul(signs, splat(std::numbers::sqrt2_v<float>));
      x[v] = mix_lanes<1>(hn::Mul(load(in + i + v * kLanes), signs));
    }
    mix_vectors(x);
    MPNET_UNROLL
    for (std::size_t v = 0; v < kCount; ++v) store(x[v], out + i + v * kLanes);
  }
  mix_block<kSize, kCount * kLanes>(out);
}

inline void rotate(const float* row, std::size_t count, float* out) {
  std::size_t i = 0;
  for (; i + kRotationBlock <= count; i += kRotationBlock) {
    rotate_block<kRotationBlock>(row + i, out + i);
  }
  if (i < count) rotate_block<kRotationGranule>(row + i, out + i);
}

inline RowStatistics measure(const float* row, std::size_t count) {
  Vector peak = splat(0);
  Vector even = splat(0);
  Vector odd = splat(0);
  for (std::size_t i = 0; i < count; i += 2 * kLanes) {
    const Vector a = load(row + i);
    const Vector b = load(row + i + kLanes);
    peak = hn::Max(peak, hn::Max(hn::Abs(a), hn::Abs(b)));
    even = hn::MulAdd(a, a, even);
    odd = hn::MulAdd(b, b, odd);
  }
  return {max_of(peak), sum_of(hn::Add(even, odd))};
}

template <class Integer>
HWY_INLINE void round_to(const float* row, std::size_t count, float scale, int zero_point,
                         Word* out) {
  const hn::Rebind<Integer, Floats> narrow;
  const auto excess = hn::Set(kIntegers, std::bit_cast<std::int32_t>(kRounder) - zero_point);
  for (std::size_t i = 0; i < count; i += kLanes) {
    const Vector rounded = hn::MulAdd(load(row + i), splat(scale), splat(kRounder));
    hn::StoreU(hn::DemoteTo(narrow, hn::Sub(hn::BitCast(kIntegers, rounded), excess)), narrow,
               reinterpret_cast<Integer*>(out) + i);
  }
}

inline void round_to_int16(const float* row, std::size_t count, float scale, Word* out) {
  round_to<std::int16_t>(row, count, scale, 0, out);
}

inline void round_to_int8(const float* row, std::size_t count, float scale, int zero_point,
                          Word* out) {
  if (zero_point == 0) return round_to<std::int8_t>(row, count, scale, 0, out);
  round_to<std::uint8_t>(row, count, scale, zero_point, out);
}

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
  constexpr std::size_t kCount =
      kLanes == kWidestVector ? kSize / kLanes : 4;  // What fits in registers.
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

struct RowStatistics {
  float peak;     // The greatest magnitude.
  float squares;  // Not finite if an element is not.
};

HWY_INLINE RowStatistics measure(const float* row, std::size_t count) {
  Vector peaks[2] = {splat(0), splat(0)};
  Vector squares[4] = {splat(0), splat(0), splat(0), splat(0)};
  for_each_group(count, [&]<std::size_t kCount>(std::size_t i) HWY_ATTR {
    MPNET_UNROLL
    for (std::size_t v = 0; v < kCount; ++v) {
      const Vector x = load(row + i + v * kLanes);
      peaks[v % 2] = hn::Max(peaks[v % 2], hn::Abs(x));
      squares[v] = hn::MulAdd(x, x, squares[v]);
    }
  });
  return {max_of(hn::Max(peaks[0], peaks[1])),
          sum_of(hn::Add(hn::Add(squares[0], squares[1]), hn::Add(squares[2], squares[3])))};
}

// The scale keeps every element in range, so the integer is the low bits of the rounded float.
template <class Bits>
HWY_INLINE void round_to(const float* row, std::size_t count, float scale, int zero_point,
                         Word* out) {
  const hn::Rebind<Bits, Floats> narrow;
  const Vector rounder = splat(kRounder + static_cast<float>(zero_point));
  for_each_group(count, [&]<std::size_t kCount>(std::size_t first) HWY_ATTR {
    MPNET_UNROLL
    for (std::size_t i = first; i < first + kCount * kLanes; i += kLanes) {
      const Vector rounded = hn::MulAdd(load(row + i), splat(scale), rounder);
      hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(kWords, rounded)), narrow,
                 reinterpret_cast<Bits*>(out) + i);
    }
  });
}

// By Cauchy-Schwarz, two rows of this length have a dot product that fits in an int32. That holds
// after rounding, which adds at most √depth / 2 to a length, up to a depth of 400,000.
inline constexpr float kLongestRow = 46000;
// A row below this counts as zeros, since its squares would underflow.
inline constexpr float kSmallestPeak = 1e-15F;

HWY_INLINE float scale_for(const QuantizeJob& job, const float* row, RowStatistics statistics) {
  if (statistics.peak < kSmallestPeak) return 0;
  const float scale =
      std::min(job.largest / statistics.peak, kLongestRow / std::sqrt(statistics.squares));
  return job.scale_limit == nullptr ? scale : std::min(scale, job.scale_limit(row, job.count));
}

template <class Bits>
void quantize_to(QuantizeJob job) {
  // A short row's scale takes longer than its rounding, so several are worked out side by side.
  constexpr std::size_t kTogether = 8;
  const std::size_t together = job.count <= 8 * kWidestVector ? kTogether : 1;
  for (std::size_t first = 0; first < job.rows; first += together) {
    const std::size_t end = std::min(job.rows, first + together);
    for (std::size_t r = first; r < end; ++r) {
      const float* const row = job.in + r * job.in_stride;
      // No numerator exceeds 1, so the sum of their squares is at most their total.
      const RowStatistics statistics =
          job.totals == nullptr ? measure(row, job.count) : RowStatistics{1, job.totals[r]};
      job.units[r] = std::isfinite(statistics.squares) ? scale_for(job, row, statistics) : NAN;
    }
    for (std::size_t r = first; r < end; ++r) {
      const float scale = job.units[r];
      Word* const out = job.out + r * job.out_stride;
      if (std::isnan(scale)) {
        // Zeros rather than garbage, which Strassen's sums would carry into other rows.
        std::memset(out, 0, job.count * sizeof(Bits));
        continue;
      }
      round_to<Bits>(job.in + r * job.in_stride, job.count, scale, job.zero_point, out);
      job.units[r] = scale == 0 ? 0 : 1 / scale;
    }
  }
}

inline void quantize(const QuantizeJob& job) {
  job.element == Element::i16 ? quantize_to<std::uint16_t>(job) : quantize_to<std::uint8_t>(job);
}

// Columns are taken a few rows at a time, so that the matrix is read in the order that it lies in.
inline constexpr std::size_t kRowsTogether = 8;

// `peaks` has room for whole vectors, and ends as the scales. `squares` likewise, and as the units.
inline void scale_columns(const QuantizeColumnsJob& job, float* peaks, float* squares) {
  for (std::size_t first = 0; first < job.depth; first += kRowsTogether) {
    const std::size_t end = std::min(job.depth, first + kRowsTogether);
    for_each_vector(job.columns, [&](auto at) HWY_ATTR {
      Vector peak = first == 0 ? splat(0) : load(peaks + at.index);
      Vector square = first == 0 ? splat(0) : load(squares + at.index);
      for (std::size_t r = first; r < end; ++r) {
        __builtin_prefetch(job.in + (r + kRowsTogether) * job.in_stride + at.index);
        const Vector x = at.get(job.in + r * job.in_stride);
        peak = hn::Max(peak, hn::Abs(x));
        square = hn::MulAdd(x, x, square);
      }
      store(peak, peaks + at.index);
      store(square, squares + at.index);
    });
  }
  for (std::size_t c = 0; c < job.columns; c += kLanes) {
    const Vector peak = load(peaks + c);
    const Vector square = load(squares + c);
    const auto negligible = hn::Lt(peak, splat(kSmallestPeak));
    const Vector unit =
        hn::Max(hn::Div(peak, splat(job.largest)), hn::Div(hn::Sqrt(square), splat(kLongestRow)));
    store(hn::IfThenZeroElse(negligible, hn::Div(splat(1), unit)), peaks + c);
    // Zero times the squares is a NaN unless they are finite.
    store(hn::MulAdd(square, splat(0), hn::IfThenZeroElse(negligible, unit)), squares + c);
  }
}

inline void quantize_columns(const QuantizeColumnsJob& job) {
  const std::size_t room = round_up(job.columns, kLanes);
  const Scratch<float> memory(2 * room);
  float* const scales = memory.data();
  float* const units = scales + room;
  scale_columns(job, scales, units);

  for (std::size_t first = 0; first < job.depth; first += kRowsTogether) {
    const std::size_t end = std::min(job.depth, first + kRowsTogether);
    for (std::size_t c = 0, panel = 0; c < job.columns; c += job.panel_columns, ++panel) {
      const std::size_t count = std::min(job.panel_columns, job.columns - c);
      auto* const words = reinterpret_cast<float*>(job.panels + panel * job.panel_stride);
      if (first == 0) std::copy_n(units + c, count, job.units + panel * job.panel_stride);
      for_each_vector(count, [&, job](auto at) HWY_ATTR {
        const Vector scale = at.get(scales + c);
        const auto rounded = [&](std::size_t r) HWY_ATTR {
          const Vector x = r < end ? at.get(job.in + r * job.in_stride + c) : splat(0);
          return hn::ShiftLeft<16>(hn::BitCast(kWords, hn::MulAdd(x, scale, splat(kRounder))));
        };
        for (std::size_t r = first; r < end; r += 2) {
          __builtin_prefetch(job.in + (r + kRowsTogether) * job.in_stride + c + at.index);
          __builtin_prefetch(job.in + (r + kRowsTogether + 1) * job.in_stride + c + at.index);
          at.put(hn::BitCast(kFloats, hn::Xor(hn::ShiftRight<16>(rounded(r)), rounded(r + 1))),
                 words + r / 2 * job.panel_columns);
        }
      });
    }
  }
}

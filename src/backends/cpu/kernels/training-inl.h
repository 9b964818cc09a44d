// Part of row_kernels.cpp, included once for each target: dropout, gradients and the optimiser.

inline void add_rows(const float* a, const float* b, std::size_t count, float* out) {
  for_each_vector(count, [&](auto at) HWY_ATTR { at.put(hn::Add(at.get(a), at.get(b)), out); });
}

HWY_INLINE float dot(const float* a, const float* b, std::size_t count) {
  Vector sums = splat(0);
  for_each_vector(count, [&](auto at) HWY_ATTR { sums = hn::MulAdd(at.get(a), at.get(b), sums); });
  return sum_of(sums);
}

inline float sum_of_squares(const float* row, std::size_t count) { return dot(row, row, count); }

// An element's chance is MurmurHash3's finaliser of the key plus its index.
inline void drop(const float* row, std::size_t count, Dropout dropout, float scale, float* out) {
  const auto least = hn::Set(kIntegers, static_cast<std::int32_t>(dropout.rate * 0x1p24F));
  const auto lanes = hn::BitCast(kWords, hn::Iota(kIntegers, 0));
  for_each_vector(count, [&](auto at) HWY_ATTR {
    auto bits = hn::Add(lanes, hn::Set(kWords, static_cast<Word>(dropout.key + at.index)));
    bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<16>(bits)), hn::Set(kWords, 0x85ebca6b));
    bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<13>(bits)), hn::Set(kWords, 0xc2b2ae35));
    const auto dropped = hn::Lt(hn::BitCast(kIntegers, hn::ShiftRight<8>(bits)), least);
    at.put(hn::Mul(at.get(row), hn::IfThenZeroElse(hn::RebindMask(kFloats, dropped), splat(scale))),
           out);
  });
}

inline void activate_row(const float* row, const float* gradient, std::size_t count,
                         Activation activation, float* out) {
  with_activation(activation, [&]<Activation kActivation>() HWY_ATTR {
    for_each_vector(count, [=](auto at) HWY_ATTR {
      const Vector x = at.get(row);
      at.put(gradient == nullptr ? activate<kActivation>(x)
                                 : hn::Mul(at.get(gradient), slope<kActivation>(x)),
             out);
    });
  });
}

inline void norm_backward(const float* row, const LayerNorm& norm, const float* gradient,
                          std::size_t width, float* out, float* of_gain, float* of_bias) {
  Vector sums = splat(0);
  for_each_vector(width, [&](auto at) HWY_ATTR { sums = hn::Add(sums, at.get(row)); });
  const float share = 1 / static_cast<float>(width);
  const float mean = sum_of(sums) / static_cast<float>(width);
  const Vector scale = splat(inverse_deviation(row, mean, norm.epsilon, width));
  const auto unit_at = [&](auto at)
                           HWY_ATTR { return hn::Mul(hn::Sub(at.get(row), splat(mean)), scale); };

  // What moves the mean or the variance has no effect, and is taken out.
  const float* const gain = norm.gain.row(0);
  Vector level = splat(0);
  Vector spread = splat(0);
  for_each_vector(width, [&](auto at) HWY_ATTR {
    const Vector given = at.get(gradient);
    const Vector weighted = hn::Mul(given, unit_at(at));
    at.put(hn::Add(at.get(of_gain), weighted), of_gain);
    at.put(hn::Add(at.get(of_bias), given), of_bias);
    level = hn::MulAdd(given, at.get(gain), level);
    spread = hn::MulAdd(weighted, at.get(gain), spread);
  });
  level = splat(sum_of(level) * share);
  spread = splat(sum_of(spread) * share);
  for_each_vector(width, [&](auto at) HWY_ATTR {
    const Vector centred = hn::MulSub(at.get(gradient), at.get(gain), level);
    at.put(hn::Mul(hn::NegMulAdd(unit_at(at), spread, centred), scale), out);
  });
}

inline void softmax_backward(float* numerators, float total, float* gradient, std::size_t count) {
  const Vector scale = splat(1 / total);
  const Vector expected = splat(dot(numerators, gradient, count) / total);
  for_each_vector(count, [&](auto at) HWY_ATTR {
    const Vector probability = hn::Mul(at.get(numerators), scale);
    at.put(probability, numerators);
    at.put(hn::Mul(probability, hn::Sub(at.get(gradient), expected)), gradient);
  });
}

// A rare word's moments would otherwise fade into slow subnormals, and stay there.
HWY_INLINE Vector unless_tiny(Vector x) {
  return hn::IfThenZeroElse(hn::Lt(hn::Abs(x), splat(1e-30F)), x);
}

inline void adam(const AdamStep& step, std::span<float> values, const float* gradient, float* mean,
                 float* mean_square) {
  for_each_vector(values.size(), [=](auto at) HWY_ATTR {
    const auto blend = [](Vector old, Vector now, float share) HWY_ATTR {
      return unless_tiny(hn::MulAdd(hn::Sub(now, old), splat(share), old));
    };
    const Vector given = hn::Mul(at.get(gradient), splat(step.gradient_scale));
    const Vector first = blend(at.get(mean), given, step.first_share);
    const Vector second = blend(at.get(mean_square), hn::Mul(given, given), step.second_share);
    at.put(first, mean);
    at.put(second, mean_square);
    const Vector size = hn::MulAdd(hn::Sqrt(second), splat(step.root_scale), splat(step.epsilon));
    at.put(hn::NegMulAdd(hn::Div(first, size), splat(step.step_size),
                         hn::Mul(at.get(values.data()), splat(step.kept))),
           values.data());
  });
}

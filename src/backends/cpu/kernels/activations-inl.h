// Part of row_kernels.cpp, included once for each target: functions of each element. The
// polynomials are minimax fits. Every function passes a NaN on.

// Adding this to a float below 2^22 rounds it to an integer, which lands in the low bits.
inline constexpr float kRounder = 0x1.8p23F;
inline constexpr float kLog2E = std::numbers::log2e_v<float>;

template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(constant));
  }
}

// 2^x for x in [-125, 125], to a relative error of 1e-7.
HWY_INLINE Vector exp2_in_range(Vector x) {
  const Vector rounded = hn::Add(x, splat(kRounder + 127));
  const Vector fraction = hn::Sub(x, hn::Sub(rounded, splat(kRounder + 127)));
  const Vector power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kIntegers, rounded)));
  return hn::Mul(power, polynomial(fraction, 1.F, 0.693146978F, 0.240222421F, 0.0555073374F,
                                   0.00967151318F, 0.00132647288F));
}

// 2^x for x <= 0. It reaches zero early, so that no later product meets a slow subnormal.
HWY_INLINE Vector exp2_of_negative(Vector x) {
  return hn::IfThenZeroElse(hn::Lt(x, splat(-80)), exp2_in_range(x));
}

HWY_INLINE Vector relu(Vector x) { return hn::IfThenZeroElse(hn::Lt(x, splat(0)), x); }

// Φ(-size) for a size of up to 6. Its logarithm is nearly a polynomial.
HWY_INLINE Vector normal_tail(Vector size) {
  return exp2_in_range(polynomial(size, -1.F, -1.15112768F, -0.459001826F, -0.0531052177F,
                                  0.00788567658F, -0.00071101277F, 2.65734831e-05F));
}

// x Φ(x) = relu(x) - |x| Φ(-|x|). The error is 1e-7.
HWY_INLINE Vector gelu(Vector x) {
  const Vector size = hn::Min(hn::Abs(x), splat(6));
  return hn::NegMulAdd(size, normal_tail(size), relu(x));
}

HWY_INLINE Vector sigmoid(Vector x) {
  const Vector small = exp2_of_negative(hn::Mul(hn::Abs(x), splat(-kLog2E)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, splat(0)), small, splat(1)), hn::Add(small, splat(1)));
}

// GELU's tanh form is x sigmoid(kLinear x + kCubic x³).
inline constexpr float kLinear =
    2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
inline constexpr float kCubic = kLinear * 0.044715F;

template <Activation kActivation>
HWY_INLINE Vector activate(Vector x) {
  if constexpr (kActivation == Activation::gelu) return gelu(x);
  if constexpr (kActivation == Activation::relu) return relu(x);
  if constexpr (kActivation == Activation::sigmoid) return sigmoid(x);
  if constexpr (kActivation == Activation::silu) return hn::Mul(x, sigmoid(x));
  if constexpr (kActivation == Activation::tanh) {
    return hn::MulSub(sigmoid(hn::Add(x, x)), splat(2), splat(1));
  }
  if constexpr (kActivation == Activation::gelu_tanh) {
    return hn::Mul(x, sigmoid(hn::Mul(x, polynomial(hn::Mul(x, x), kLinear, kCubic))));
  }
  return x;
}

HWY_INLINE Vector sigmoid_slope(Vector x) {
  const Vector tail = sigmoid(hn::Sub(splat(0), hn::Abs(x)));
  return hn::NegMulAdd(tail, tail, tail);
}

template <Activation kActivation>
HWY_INLINE Vector slope(Vector x) {
  if constexpr (kActivation == Activation::gelu) {
    constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
    const Vector tail = normal_tail(hn::Min(hn::Abs(x), splat(6)));
    const Vector bell = exp2_of_negative(hn::Mul(hn::Mul(x, x), splat(-kLog2E / 2)));
    return hn::MulAdd(hn::Mul(x, splat(kPeak)), bell,
                      hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail)));
  }
  if constexpr (kActivation == Activation::relu)
    return hn::IfThenElse(hn::Lt(splat(0), x), splat(1), splat(0));
  if constexpr (kActivation == Activation::sigmoid) return sigmoid_slope(x);
  if constexpr (kActivation == Activation::silu) return hn::MulAdd(x, sigmoid_slope(x), sigmoid(x));
  if constexpr (kActivation == Activation::tanh)
    return hn::Mul(splat(4), sigmoid_slope(hn::Add(x, x)));
  if constexpr (kActivation == Activation::gelu_tanh) {
    const Vector inner = hn::Mul(x, polynomial(hn::Mul(x, x), kLinear, kCubic));
    return hn::MulAdd(hn::Mul(x, polynomial(hn::Mul(x, x), kLinear, 3 * kCubic)),
                      sigmoid_slope(inner), sigmoid(inner));
  }
  return splat(1);
}

// Calls visit<activation>().
template <class Visit>
HWY_INLINE void with_activation(Activation activation, const Visit& visit) {
  const auto among = [&]<Activation... kAll>() HWY_ATTR {
    ((activation == kAll ? visit.template operator()<kAll>() : void()), ...);
  };
  among.template
  operator()<Activation::identity, Activation::gelu, Activation::gelu_tanh, Activation::relu,
             Activation::silu, Activation::tanh, Activation::sigmoid>();
}

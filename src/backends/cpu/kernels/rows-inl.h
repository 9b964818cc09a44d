// Part of row_kernels.cpp, included once for each target: the kernels and their table.

#include "backends/cpu/kernels/lanes-inl.h"

#include "backends/cpu/kernels/activations-inl.h"
#include "backends/cpu/kernels/compare-inl.h"
#include "backends/cpu/kernels/quantize-inl.h"

template <Activation kActivation, bool kScaled, bool kAccumulate = false>
void finish_rows(FinishJob job) {
  for_each_vector(job.columns, [&](auto at) HWY_ATTR {
    const Vector column_scale = kScaled ? at.get(job.column_scales) : splat(1);
    const Vector bias = at.get(job.bias);
#pragma GCC unroll 2
    for (std::size_t r = 0; r < job.rows; ++r) {
      Vector x = at.get(job.sums + r * job.sums_stride);
      if constexpr (kScaled)
        x = hn::Mul(hn::ConvertTo(kFloats, hn::BitCast(kIntegers, x)), column_scale);
      x = hn::MulAdd(x, splat(job.row_scales[r]), bias);
      if constexpr (kAccumulate) x = hn::Add(x, at.get(job.out + r * job.out_stride));
      at.put(activate<kActivation>(x), job.out + r * job.out_stride);
    }
  });
}

inline void finish(const FinishJob& job) {
  const bool scaled = job.column_scales != nullptr;
  if (job.accumulate) {
    return scaled ? finish_rows<Activation::identity, true, true>(job)
                  : finish_rows<Activation::identity, false, true>(job);
  }
  with_activation(job.activation, [&]<Activation kActivation>() HWY_ATTR {
    scaled ? finish_rows<kActivation, true>(job) : finish_rows<kActivation, false>(job);
  });
}

HWY_INLINE float inverse_deviation(const float* row, float mean, float epsilon, std::size_t width) {
  Vector squares = splat(0);
  for_each_vector(width, [&](auto at) HWY_ATTR {
    const Vector centred = hn::Sub(at.get(row, mean), splat(mean));
    squares = hn::MulAdd(centred, centred, squares);
  });
  const float variance = sum_of(squares) / static_cast<float>(width);
  // An overflowed variance would otherwise turn the row quietly into the bias.
  return std::isinf(variance) ? NAN : 1 / std::sqrt(variance + epsilon);
}

inline void add_norm(float* row, const float* residual, const LayerNorm& norm, std::size_t width) {
  Vector sums = splat(0);
  for_each_vector(width, [&](auto at) HWY_ATTR {
    const Vector x = hn::Add(at.get(row), at.get(residual));
    at.put(x, row);
    sums = hn::Add(sums, x);
  });
  const float mean = sum_of(sums) / static_cast<float>(width);
  const float scale = inverse_deviation(row, mean, norm.epsilon, width);

  const float* gain = norm.gain.row(0);
  const float* bias = norm.bias.row(0);
  for_each_vector(width, [&](auto at) HWY_ATTR {
    const Vector unit = hn::Mul(hn::Sub(at.get(row), splat(mean)), splat(scale));
    at.put(hn::MulAdd(unit, at.get(gain), at.get(bias)), row);
  });
}

inline float exponentiate(float* scores, float scale, const float* bias, std::size_t count) {
  constexpr float kAbsent = -std::numeric_limits<float>::infinity();
  Vector largest = splat(kAbsent);
  for_each_vector(count, [&](auto at) HWY_ATTR {
    const Vector x = hn::MulAdd(at.get(scores), splat(scale), at.get(bias, kAbsent));
    store(x, scores + at.index);
    largest = hn::Max(largest, x);
  });

  const Vector peak = splat(max_of(largest));
  Vector sums = splat(0);
  for (std::size_t i = 0; i < count; i += kLanes) {
    const Vector weight = exp2_of_negative(hn::Mul(hn::Sub(load(scores + i), peak), splat(kLog2E)));
    store(weight, scores + i);
    sums = hn::Add(sums, weight);
  }
  return sum_of(sums);
}

#include "backends/cpu/kernels/training-inl.h"

inline constexpr RowKernels kRowKernels{.finish = finish,
                                        .add_norm = add_norm,
                                        .exponentiate = exponentiate,
                                        .rotate = rotate,
                                        .quantize = quantize,
                                        .quantize_columns = quantize_columns,
                                        .compare = compare,
                                        .add = add_rows,
                                        .sum_of_squares = sum_of_squares,
                                        .drop = drop,
                                        .activate = activate_row,
                                        .norm_backward = norm_backward,
                                        .softmax_backward = softmax_backward,
                                        .adam = adam};

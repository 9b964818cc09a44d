// The kernels that take a row at a time: with a warp where they sum over it, or else with a thread
// for each element. Memory bounds the busy ones, so they move a pack at a time if the width allows.

#include "backends/cuda/module/values.cuh"
#include "base/integers.h"

namespace mpnet::cuda {
namespace {

constexpr unsigned kRowThreads = 128;
constexpr unsigned kRowsABlock = 4;
constexpr int kNormPack = 4;
constexpr int kActivationPack = 8;

__device__ std::size_t row_of_warp() {
  return std::size_t{blockIdx.x} * kRowsABlock + threadIdx.x / kWarp;
}

template <class... Parameters, class... Arguments>
void warp_a_row(void (*kernel)(Parameters...), Shape shape, cudaStream_t stream,
                Arguments... arguments) {
  if (shape.rows > 0)
    launch(kernel, divide_up(shape.rows, kRowsABlock), kRowsABlock * kWarp, stream, arguments...);
}

// Its row is blockIdx.x.
__device__ std::size_t column_of_thread() {
  return std::size_t{blockIdx.y} * kRowThreads + threadIdx.x;
}

template <class... Parameters, class... Arguments>
void thread_an_element(void (*kernel)(Parameters...), Shape shape, cudaStream_t stream,
                       Arguments... arguments) {
  if (shape.rows * shape.columns == 0) return;
  launch(kernel, dim3(shape.rows, divide_up(shape.columns, kRowThreads)), kRowThreads, stream,
         arguments...);
}

template <int kCount>
__device__ void add(const float* values, std::size_t first, Pack<kCount>& sum) {
  const Pack<kCount> more = load<kCount>(values, first);
#pragma unroll
  for (int i = 0; i < kCount; ++i) sum[i] += more[i];
}

template <int kCount>
__device__ Pack<kCount> pack_of(const Sum& sum, std::size_t row, std::size_t column,
                                std::size_t width) {
  Pack<kCount> pack = load<kCount>(sum.x, row * width + column);
  if (sum.bias != nullptr) add(sum.bias, column, pack);
  if (sum.residual != nullptr) add(sum.residual, row * width + column, pack);
  return pack;
}

template <int kCount>
__device__ Pack<kCount> pack_of(const Lookup& lookup, std::size_t row, std::size_t column,
                                std::size_t width) {
  Pack<kCount> pack{};
  const auto add_row = [&](const float* table, std::int32_t id) {
    if (id != lookup.zero_row) add(table, id * width + column, pack);
  };
  if (lookup.types != nullptr) add(lookup.types, column, pack);
  add_row(lookup.positions, lookup.position_ids[row]);
  add_row(lookup.words, lookup.ids[row]);
  return pack;
}

// The start of the row is held in registers. Any more of it is read again for each pass.
template <int kCount, class Source>
__global__ void norm_kernel(Source source, Norm norm) {
  constexpr int kHeld = 6;
  constexpr std::size_t kStride = std::size_t{kWarp} * kCount;
  const std::size_t row = row_of_warp();
  if (row >= norm.shape.rows) return;
  const std::size_t width = norm.shape.columns;
  const std::size_t first = std::size_t{threadIdx.x % kWarp} * kCount;

  Pack<kCount> held[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i)  // With no branch, all the loads are under way at once.
    held[i] =
        pack_of<kCount>(source, row, first + i * kStride < width ? first + i * kStride : 0, width);
  const auto each_pack = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if (first + i * kStride < width) visit(first + i * kStride, held[i]);
    }
    for (std::size_t column = first + kHeld * kStride; column < width; column += kStride)
      visit(column, pack_of<kCount>(source, row, column, width));
  };
  const auto mean_of = [&](auto term) {
    float sum = 0;
    each_pack([&](std::size_t /*column*/, const Pack<kCount>& pack) {
      for (const float value : pack.values) sum += term(value);
    });
    return sum_over(kWarp, sum) / static_cast<float>(width);
  };

  const float mean = mean_of([](float x) { return x; });
  const float variance = mean_of([&](float x) { return (x - mean) * (x - mean); });
  const float scale = variance < INFINITY ? 1 / sqrtf(variance + norm.epsilon) : NAN;
  each_pack([&](std::size_t column, Pack<kCount> pack) {
    const Pack<kCount> gain = load<kCount>(norm.gain, column);
    const Pack<kCount> bias = load<kCount>(norm.bias, column);
#pragma unroll
    for (int i = 0; i < kCount; ++i) pack[i] = (pack[i] - mean) * scale * gain[i] + bias[i];
    store(norm.out, row * width + column, pack);
    if (norm.copy.data != nullptr) store(norm.copy, row * width + column, pack);
  });
}

template <class Source>
void launch_norm(const Source& source, const Norm& norm, cudaStream_t stream) {
  warp_a_row(
      norm.shape.columns % kNormPack == 0 ? norm_kernel<kNormPack, Source> : norm_kernel<1, Source>,
      norm.shape, stream, source, norm);
}

template <int kCount>
__device__ void apply(Activation activation, Pack<kCount>& pack) {
  constexpr float kRootOfAHalf = 0.70710678F;
  constexpr float kRootOfTwoOverPi = 0.79788456F;
  const auto to_each = [&](auto function) {
#pragma unroll
    for (float& x : pack.values) x = function(x);
  };
  switch (activation) {
    case Activation::gelu:
      return to_each([](float x) { return x / 2 * (1 + erff(x * kRootOfAHalf)); });
    case Activation::gelu_tanh:
      return to_each([](float x) {
        return x / 2 * (1 + tanhf(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
      });
    case Activation::relu:
      return to_each([](float x) { return x < 0 ? 0 : x; });
    case Activation::silu:
      return to_each([](float x) { return x / (1 + expf(-x)); });
    case Activation::tanh:
      return to_each([](float x) { return tanhf(x); });
    case Activation::sigmoid:
      return to_each([](float x) { return 1 / (1 + expf(-x)); });
    case Activation::identity:
      return;
  }
}

template <int kCount>
__global__ void activate_kernel(std::size_t width, Sum sum, Activation activation, Values out) {
  const std::size_t column = column_of_thread() * kCount;
  if (column >= width) return;
  Pack<kCount> pack = pack_of<kCount>(sum, blockIdx.x, column, width);
  apply(activation, pack);
  store(out, blockIdx.x * width + column, pack);
}

__global__ void gather_kernel(std::size_t width, const float* x, const std::size_t* rows,
                              float* out) {
  const std::size_t column = column_of_thread();
  if (column < width) out[blockIdx.x * width + column] = x[rows[blockIdx.x] * width + column];
}

__global__ void pool_kernel(std::size_t width, const float* x, const Pooled* parts, float* out) {
  const std::size_t column = column_of_thread();
  if (column >= width) return;
  const Pooled part = parts[blockIdx.x];
  float sum = 0;
  float greatest = -INFINITY;
#pragma unroll 8
  for (std::size_t row = part.begin; row < part.end; ++row) {
    const float value = x[row * width + column];
    sum += part.weight<float>(row) * value;
    if (value > greatest || std::isnan(value)) greatest = value;
  }
  out[blockIdx.x * width + column] =
      part.mode == Pooling::max ? greatest : sum * static_cast<float>(part.scale);
}

__global__ void normalize_kernel(const float* x, Shape shape, float* out) {
  if (row_of_warp() >= shape.rows) return;
  const std::size_t first = row_of_warp() * shape.columns;
  const std::size_t end = first + shape.columns;
  float squares = 0;
  for (std::size_t i = first + threadIdx.x % kWarp; i < end; i += kWarp) squares += x[i] * x[i];
  squares = sum_over(kWarp, squares);
  const float length =
      squares < INFINITY ? fmaxf(sqrtf(squares), static_cast<float>(kShortestLength)) : NAN;
  for (std::size_t i = first + threadIdx.x % kWarp; i < end; i += kWarp) out[i] = x[i] / length;
}

}  // namespace

void add_norm(const Sum& sum, const Norm& norm, cudaStream_t stream) {
  launch_norm(sum, norm, stream);
}

void embed_norm(const Lookup& lookup, const Norm& norm, cudaStream_t stream) {
  launch_norm(lookup, norm, stream);
}

void activate(const Sum& sum, Shape shape, Activation activation, Values out, cudaStream_t stream) {
  const bool packs = shape.columns % kActivationPack == 0;
  thread_an_element(packs ? activate_kernel<kActivationPack> : activate_kernel<1>,
                    {shape.rows, shape.columns / (packs ? kActivationPack : 1)}, stream,
                    shape.columns, sum, activation, out);
}

void gather(const float* x, const std::size_t* rows, Shape shape, float* out, cudaStream_t stream) {
  thread_an_element(gather_kernel, shape, stream, shape.columns, x, rows, out);
}

void pool(const float* x, const Pooled* parts, Shape shape, float* out, cudaStream_t stream) {
  thread_an_element(pool_kernel, shape, stream, shape.columns, x, parts, out);
}

void normalize(const float* x, Shape shape, float* out, cudaStream_t stream) {
  warp_a_row(normalize_kernel, shape, stream, x, shape, out);
}

}  // namespace mpnet::cuda

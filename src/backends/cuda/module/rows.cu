// The kernels that take a row at a time: with a warp where they sum over it, or else with a block.

#include "backends/cuda/module/values.cuh"
#include "base/integers.h"

namespace mpnet::cuda {
namespace {

constexpr unsigned kRowThreads = 256;
constexpr unsigned kRowsABlock = 4;

__device__ std::size_t row_of_warp() {
  return std::size_t{blockIdx.x} * kRowsABlock + threadIdx.x / kWarp;
}

template <class... Parameters, class... Arguments>
void warp_a_row(void (*kernel)(Parameters...), Shape shape, cudaStream_t stream,
                Arguments... arguments) {
  if (shape.rows > 0)
    launch(kernel, divide_up(shape.rows, kRowsABlock), kRowsABlock * kWarp, stream, arguments...);
}

template <class... Parameters, class... Arguments>
void block_a_row(void (*kernel)(Parameters...), Shape shape, cudaStream_t stream,
                 Arguments... arguments) {
  if (shape.rows > 0) launch(kernel, shape.rows, kRowThreads, stream, shape.columns, arguments...);
}

__device__ float value_of(const Sum& sum, std::size_t row, std::size_t column, std::size_t width) {
  float value = sum.x[row * width + column];
  if (sum.bias != nullptr) value += sum.bias[column];
  return sum.residual != nullptr ? value + sum.residual[row * width + column] : value;
}

__device__ float value_of(const Lookup& lookup, std::size_t row, std::size_t column,
                          std::size_t width) {
  const auto in = [&](const float* table, std::int32_t id) {
    return id == lookup.zero_row ? 0.F : table[id * width + column];
  };
  const float type = lookup.types != nullptr ? lookup.types[column] : 0.F;
  return in(lookup.words, lookup.ids[row]) +
         (in(lookup.positions, lookup.position_ids[row]) + type);
}

// The row waits in `out`, where each lane reads back only its own elements, from the cache.
template <class Source>
__global__ void norm_kernel(Source source, Norm norm) {
  const std::size_t row = row_of_warp();
  if (row >= norm.shape.rows) return;
  const std::size_t width = norm.shape.columns;
  const std::size_t lane = threadIdx.x % kWarp;
  float* const out = norm.out + row * width;

  float sum = 0;
  for (std::size_t c = lane; c < width; c += kWarp) sum += out[c] = value_of(source, row, c, width);
  const float mean = sum_over(kWarp, sum) / static_cast<float>(width);
  float squares = 0;
  for (std::size_t c = lane; c < width; c += kWarp) squares += (out[c] - mean) * (out[c] - mean);
  const float variance = sum_over(kWarp, squares) / static_cast<float>(width);
  const float scale = variance < INFINITY ? 1 / sqrtf(variance + norm.epsilon) : NAN;
  for (std::size_t c = lane; c < width; c += kWarp) {
    out[c] = (out[c] - mean) * scale * norm.gain[c] + norm.bias[c];
    if (norm.copy.data != nullptr) store(norm.copy, row * width + c, out[c]);
  }
}

__device__ float activated(float x, Activation activation) {
  constexpr float kRootOfAHalf = 0.70710678F;
  constexpr float kRootOfTwoOverPi = 0.79788456F;
  switch (activation) {
    case Activation::gelu:
      return x * erfcf(-x * kRootOfAHalf) / 2;
    case Activation::gelu_tanh:
      return x * (1 + tanhf(kRootOfTwoOverPi * (x + 0.044715F * x * x * x))) / 2;
    case Activation::relu:
      return x < 0 ? 0 : x;
    case Activation::silu:
      return x / (1 + expf(-x));
    case Activation::tanh:
      return tanhf(x);
    case Activation::sigmoid:
      return 1 / (1 + expf(-x));
    case Activation::identity:
      break;
  }
  return x;
}

__global__ void activate_kernel(std::size_t width, Sum sum, Activation activation, Values out) {
  for (std::size_t c = threadIdx.x; c < width; c += kRowThreads)
    store(out, blockIdx.x * width + c, activated(value_of(sum, blockIdx.x, c, width), activation));
}

__global__ void convert_kernel(std::size_t width, Values in, Values out) {
  for (std::size_t c = threadIdx.x; c < width; c += kRowThreads)
    store(out, blockIdx.x * width + c, load(in, blockIdx.x * width + c));
}

__global__ void gather_kernel(std::size_t width, const float* x, const std::size_t* rows,
                              float* out) {
  for (std::size_t c = threadIdx.x; c < width; c += kRowThreads)
    out[blockIdx.x * width + c] = x[rows[blockIdx.x] * width + c];
}

__global__ void pool_kernel(std::size_t width, const float* x, const Pooled* parts, float* out) {
  const Pooled part = parts[blockIdx.x];
  for (std::size_t c = threadIdx.x; c < width; c += kRowThreads) {
    float sum = 0;
    float greatest = -INFINITY;
    for (std::size_t row = part.begin; row < part.end; ++row) {
      const float value = x[row * width + c];
      sum += part.weight<float>(row) * value;
      if (value > greatest || std::isnan(value)) greatest = value;
    }
    out[blockIdx.x * width + c] =
        part.mode == Pooling::max ? greatest : sum * static_cast<float>(part.scale);
  }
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
  warp_a_row(norm_kernel<Sum>, norm.shape, stream, sum, norm);
}

void embed_norm(const Lookup& lookup, const Norm& norm, cudaStream_t stream) {
  warp_a_row(norm_kernel<Lookup>, norm.shape, stream, lookup, norm);
}

void activate(const Sum& sum, Shape shape, Activation activation, Values out, cudaStream_t stream) {
  block_a_row(activate_kernel, shape, stream, sum, activation, out);
}

void convert(Values in, Shape shape, Values out, cudaStream_t stream) {
  block_a_row(convert_kernel, shape, stream, in, out);
}

void gather(const float* x, const std::size_t* rows, Shape shape, float* out, cudaStream_t stream) {
  block_a_row(gather_kernel, shape, stream, x, rows, out);
}

void pool(const float* x, const Pooled* parts, Shape shape, float* out, cudaStream_t stream) {
  block_a_row(pool_kernel, shape, stream, x, parts, out);
}

void normalize(const float* x, Shape shape, float* out, cudaStream_t stream) {
  warp_a_row(normalize_kernel, shape, stream, x, shape, out);
}

}  // namespace mpnet::cuda

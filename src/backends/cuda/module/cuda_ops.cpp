// The operations on a GPU. The residual stream and every sum are in float32. Only the operands of
// products are in the narrower type, and the kernel that makes a value also writes it in that type.

#include <cstring>

#include "backends/cuda/module.h"
#include "backends/cuda/module/device.h"
#include "backends/cuda/module/product.h"
#include "base/fail.h"

namespace mpnet::cuda {
namespace {

constexpr std::size_t kLongestReplayed = 128;  // Past this the kernels outlast their launches.

struct DeviceLinear final : PackedLinear {
  DeviceLinear(const Device& device, Shape shape, DType type)
      : weights(device.lasting(shape, type)),
        bias(device.lasting({1, shape.rows}, DType::f32)),
        narrow_bias(device.lasting({1, shape.rows}, type)),
        sums(device.products(), shape, Device::values_of(weights), {}),
        narrow(device.products(), shape, Device::values_of(weights),
               Device::values_of(narrow_bias)) {}

  Tensor weights;
  Tensor bias;
  Tensor narrow_bias;
  Product sums;    // In float32, without the bias.
  Product narrow;  // In the weights' type, with it.
};

const DeviceLinear& unpacked(const PackedLinear& layer) {
  return static_cast<const DeviceLinear&>(layer);
}

float* floats(const Tensor& x) { return Device::floats_of(x); }

std::vector<Tile> tiles_of(const Sequences& sequences) {
  std::vector<Tile> tiles;
  for (std::size_t s = 0; s < sequences.count(); ++s) {
    const auto length = static_cast<int>(sequences.length(s));
    for (int first = 0; first < length; first += kTileQueries)
      tiles.push_back({sequences.first_row(s), sequences.first_pair(s), length, first});
  }
  return tiles;
}

class CudaOps final : public Ops {
 public:
  CudaOps(int device, DType type) : device_(device), type_(type) {}

  Tensor upload(const Tensor& host) const override {
    Tensor x = device_.lasting(shape_of(host), DType::f32);
    device_.fill(x, host);
    return x;
  }

  void download(const Tensor& x, std::span<float> host) const override {
    device_.lane().copy_out(floats(wide(x)), std::as_writable_bytes(host.first(x.size())));
  }

  std::unique_ptr<PackedLinear> pack(std::span<const LinearWeights> layers,
                                     Arithmetic arithmetic) const override {
    Shape shape{0, layers[0].weight.columns()};
    for (const LinearWeights& layer : layers) shape.rows += layer.weight.rows();
    auto packed = std::make_unique<DeviceLinear>(
        device_, shape, arithmetic == Arithmetic::float32 ? DType::f32 : type_);
    const Tensor biases(packed->bias.memory(), shape.rows, 1, DType::f32);  // A column, to slice.
    check(cudaMemsetAsync(floats(biases), 0, biases.bytes().size(), device_.stream()));
    for (std::size_t first = 0; const auto& [weight, bias] : layers) {
      device_.fill(packed->weights.slice(first, weight.rows()), weight);
      if (!bias.empty()) device_.fill(biases.slice(first, weight.rows()), bias);
      first += weight.rows();
    }
    convert(Device::values_of(packed->bias), shape_of(packed->bias),
            Device::values_of(packed->narrow_bias), device_.stream());
    device_.lane().wait();
    return packed;
  }

  Tensor embed_norm(std::span<const std::int32_t> ids, std::span<const std::int32_t> position_ids,
                    const EmbeddingTables& tables) const override {
    const auto words = device_.staged(ids);
    const auto positions = device_.staged(position_ids);
    Tensor out = device_.temporary({ids.size(), tables.words.columns()}, DType::f32, type_);
    cuda::embed_norm({words.get(), positions.get(), floats(tables.words), floats(tables.positions),
                      floats(tables.types), tables.zero_row},
                     norm_into(out, tables.norm), device_.stream());
    return out;
  }

  Tensor linear(const Tensor& x, const PackedLinear& layer, Activation activation) const override {
    const DeviceLinear& own = unpacked(layer);
    return activated(multiply(x, own.sums), own.bias, activation);
  }

  Tensor linear_add_norm(const Tensor& x, const PackedLinear& layer, const Tensor& residual,
                         const LayerNorm& norm) const override {
    return norm_of(multiply(x, unpacked(layer).sums), unpacked(layer).bias, wide(residual), norm);
  }

  Tensor feed_forward(const Tensor& x, const PackedLinear& up, Activation activation,
                      const PackedLinear& down, const LayerNorm& norm) const override {
    return linear_add_norm(activated(multiply(x, unpacked(up).narrow), {}, activation), down, x,
                           norm);
  }

  Tensor self_attention(const Tensor& x, const PackedLinear& qkv, const Sequences& sequences,
                        const SelfAttention& layer,
                        const AttentionOptions& options) const override {
    if (!suits_tensor_cores(unpacked(qkv).weights.rows() / 3, layer, options))
      return Ops::self_attention(x, qkv, sequences, layer, options);
    return attention(multiply(x, unpacked(qkv).narrow), sequences, layer, options);
  }

  Tensor attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                   const AttentionOptions& options) const override {
    const std::size_t width = qkv.columns() / 3;
    const bool general = !suits_tensor_cores(width, layer, options);
    const std::size_t pairs = sequences.first_pair(sequences.count());
    if (options.probabilities != nullptr)
      *options.probabilities = device_.temporary({layer.heads(), pairs}, DType::f32);

    const Tensor input = device_.as(general ? DType::f32 : type_, qkv);
    const std::vector<Tile> all_tiles = tiles_of(sequences);
    // A lone sequence needs nothing from the host, so that it can be recorded.
    const auto tiles =
        device_.staged(std::span(all_tiles).first(sequences.count() == 1 ? 0 : all_tiles.size()));
    const auto places = device_.staged(options.places);
    const auto visible = device_.staged(options.visible);
    Tensor out = device_.temporary({qkv.rows(), width}, input.type());
    (general ? attend_in_general : attend_on_tensor_cores)(
        {.qkv = Device::values_of(input),
         .heads = static_cast<int>(layer.heads()),
         .depth = static_cast<int>(width / layer.heads()),
         .bias = floats(layer.bias),
         .reach = static_cast<int>(layer.bias.columns() / 2),
         .tiles = tiles.get(),
         .tile_count = all_tiles.size(),
         .length = static_cast<int>(qkv.rows()),
         .places = places.get(),
         .visible = visible.get(),
         .probabilities =
             options.probabilities != nullptr ? floats(*options.probabilities) : nullptr,
         .pairs = pairs,
         .out = Device::values_of(out).data},
        device_.stream());
    return out;
  }

  Tensor layer_norm(const Tensor& x, const LayerNorm& norm) const override {
    return norm_of(x, {}, {}, norm);
  }

  Tensor gather_rows(const Tensor& x, std::span<const std::size_t> rows) const override {
    if (rows.size() == 1) return x.slice(rows[0], 1);  // This too can be recorded.
    const Tensor input = wide(x);
    const auto places = device_.staged(rows);
    Tensor out = device_.temporary({rows.size(), x.columns()}, DType::f32);
    gather(floats(input), places.get(), shape_of(out), floats(out), device_.stream());
    return out;
  }

  Tensor pool(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
              std::size_t skip) const override {
    std::vector<Pooled> all_parts;
    for (std::size_t s = 0; s < sequences.count(); ++s) {
      for (const Pooling mode : modes) all_parts.emplace_back(sequences, s, mode, skip);
    }
    const Tensor input = wide(x);
    const auto parts = device_.staged<Pooled>(all_parts);
    Tensor out = device_.temporary({sequences.count(), modes.size() * x.columns()}, DType::f32);
    cuda::pool(floats(input), parts.get(), {all_parts.size(), x.columns()}, floats(out),
               device_.stream());
    return out;
  }

  Tensor normalize(const Tensor& x) const override {
    Tensor out = device_.temporary(shape_of(x), DType::f32);
    cuda::normalize(floats(wide(x)), shape_of(x), floats(out), device_.stream());
    return out;
  }

  Tensor add(const Tensor& a, const Tensor& b) const override {
    Tensor out = device_.temporary(shape_of(a), DType::f32);
    activate({Device::values_of(a), nullptr, floats(wide(b))}, shape_of(a), Activation::identity,
             Device::values_of(out), device_.stream());
    return out;
  }

  Tensor replayable(std::uint64_t key, const Tensor& x,
                    FunctionRef<Tensor(const Tensor&)> stage) const override {
    Lane& lane = device_.lane();
    Lane::Graph* const graph = x.rows() <= kLongestReplayed ? lane.graph_for(key) : nullptr;
    if (graph == nullptr) return stage(x);
    if (!graph->launches) {
      lane.record(*graph, [&] {
        const Tensor input = device_.temporary(shape_of(x), DType::f32);
        const Tensor output = wide(stage(input));
        *graph = {nullptr, floats(input), floats(output), output.rows()};
      });
    }
    Tensor out = device_.temporary({graph->rows, x.columns()}, DType::f32);
    lane.copy_within(floats(wide(x)), graph->input, x.size() * sizeof(float));
    check(cudaGraphLaunch(graph->launches.get(), lane.stream()));
    lane.copy_within(graph->output, floats(out), out.bytes().size());
    return out;
  }

 private:
  Tensor wide(const Tensor& x) const { return device_.as(DType::f32, x); }

  bool suits_tensor_cores(std::size_t width, const SelfAttention& layer,
                          const AttentionOptions& options) const {
    const std::size_t depth = width / layer.heads();
    return layer.arithmetic != Arithmetic::float32 && type_ != DType::f32 &&
           depth <= kDeepestOnTensorCores && depth % kCopiedAtOnce == 0 && options.places.empty() &&
           options.visible.empty() && options.probabilities == nullptr;
  }

  Tensor multiply(const Tensor& x, const Product& product) const {
    const Tensor input = device_.as(product.operand_type(), x);
    Tensor out = device_.temporary({x.rows(), product.outputs()}, product.result_type());
    product.run(Device::values_of(input).data, x.rows(), Device::values_of(out).data,
                device_.lane());
    return out;
  }

  // In place.
  Tensor activated(Tensor x, const Tensor& bias, Activation activation) const {
    activate({Device::values_of(x), floats(bias), nullptr}, shape_of(x), activation,
             Device::values_of(x), device_.stream());
    return x;
  }

  static Norm norm_into(const Tensor& out, const LayerNorm& norm) {
    return {shape_of(out), floats(norm.gain), floats(norm.bias),
            norm.epsilon,  floats(out),       Device::values_of(Device::copy_of(out))};
  }

  Tensor norm_of(const Tensor& x, const Tensor& bias, const Tensor& residual,
                 const LayerNorm& norm) const {
    Tensor out = device_.temporary(shape_of(x), DType::f32, type_);
    add_norm({Device::values_of(x), floats(bias), floats(residual)}, norm_into(out, norm),
             device_.stream());
    return out;
  }

  Device device_;
  DType type_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Entry mpnet_cuda_open;

Ops* mpnet_cuda_open(const char* version, int device, DType type) {
  if (std::strcmp(version, MPNET_VERSION) != 0)
    fail<Error>("the CUDA module is of version {}, but the library of {}", MPNET_VERSION, version);
  return new CudaOps(device, type);
}

}  // namespace mpnet::cuda

#include "model/parameters.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace mpnet {
namespace {

using Role = Parameters::Role;

// Each tensor has a stream of its own, so neither the threads nor the other tensors matter. This is
// Box and Muller's method, since std::normal_distribution differs between standard libraries.
void fill_normally(const Tensor& tensor, const std::string& name, const Initialization& how) {
  std::vector<std::uint32_t> key(name.begin(), name.end());
  key.insert(key.end(),
             {static_cast<std::uint32_t>(how.seed), static_cast<std::uint32_t>(how.seed >> 32)});
  std::seed_seq seeds(key.begin(), key.end());
  std::mt19937_64 random(seeds);
  for (std::size_t i = 0; i < tensor.size(); i += 2) {
    const std::uint64_t bits = random();
    const float angle =
        2 * std::numbers::pi_v<float> * 0x1p-24F * static_cast<float>(bits & 0xffffff);
    const float uniform = 0x1p-24F * static_cast<float>((bits >> 40) + 1);
    const float radius = static_cast<float>(how.deviation) * std::sqrt(-2 * std::log(uniform));
    tensor.row(0)[i] = radius * std::cos(angle);
    if (i + 1 < tensor.size()) tensor.row(0)[i + 1] = radius * std::sin(angle);
  }
}

Tensor initial_values(const std::string& name, const Shape& shape, Role role,
                      const Initialization& how) {
  Tensor tensor = Tensor::zeros(shape.size() == 2 ? shape.front() : 1, shape.back());
  if (role == Role::gain) std::fill_n(tensor.row(0), tensor.size(), 1.F);
  if (role == Role::matrix || role == Role::table) fill_normally(tensor, name, how);
  if (role == Role::table && how.padding_row < tensor.rows())
    std::fill_n(tensor.row(how.padding_row), tensor.columns(), 0.F);
  return tensor;
}

}  // namespace

Initialization initialization(const MPNetConfig& config, std::uint64_t seed) {
  return {seed, config.initializer_range, static_cast<std::size_t>(padding_id(config))};
}

Tensor Parameters::get(const std::string& name, const Shape& shape, Role role) {
  if (const std::lock_guard lock(mutex_); made_.contains(name)) return made_.at(name);
  bool made =
      fresh_ && !stored_.contains(name) && (fresh_->encoder_too || !belongs_to_encoder(name));
  Tensor tensor = made                  ? initial_values(name, shape, role, *fresh_)
                  : role == Role::table ? stored_.table(name, shape)
                                        : stored_.tensor(name, shape);
  if (Tensor adopted = adopt_ ? adopt_(name, shape, tensor) : Tensor(); !adopted.empty()) {
    evict(name, tensor);
    tensor = std::move(adopted);
    made = true;
  }
  const std::lock_guard lock(mutex_);
  if (made) made_.emplace(name, tensor);
  used_.emplace(name, made ? StoredTensor::in_memory(tensor, shape) : stored_.stored().at(name));
  return !made && (role == Role::gain || role == Role::bias) ? tensor.to_float() : tensor;
}

void Parameters::evict(const std::string& name, const Tensor& tensor) const {
  if (stored_.contains(name)) stored_.evict(name, tensor);
}

StoredTensors Parameters::used() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

std::string ParameterLoader::name(std::string_view module, std::string_view part) const {
  return fmt::format("{}{}.{}", prefix_, module, part);
}

Tensor ParameterLoader::weight(std::string_view module, std::size_t rows,
                               std::size_t columns) const {
  return parameters_.get(name(module, "weight"), {rows, columns}, Role::matrix);
}

Tensor ParameterLoader::bias(std::string_view module, std::size_t width) const {
  return parameters_.get(name(module, "bias"), {width}, Role::bias);
}

Tensor ParameterLoader::table(std::string_view module, std::size_t rows, std::size_t width) const {
  return parameters_.get(name(module, "weight"), {rows, width}, Role::table);
}

LayerNorm ParameterLoader::layer_norm(std::string_view module, std::size_t width,
                                      double epsilon) const {
  const Tensor gain = parameters_.get(name(module, "weight"), {width}, Role::gain);
  return {ops_.upload(gain), ops_.upload(bias(module, width)), static_cast<float>(epsilon)};
}

std::unique_ptr<PackedLinear> ParameterLoader::linear(const std::vector<std::string_view>& modules,
                                                      LinearShape shape,
                                                      Arithmetic arithmetic) const {
  std::vector<LinearWeights> layers;
  layers.reserve(modules.size());
  for (const std::string_view module : modules) {
    layers.push_back({weight(module, shape.outputs, shape.inputs),
                      shape.has_bias ? bias(module, shape.outputs) : Tensor()});
  }
  auto packed = ops_.pack(layers, arithmetic);
  for (std::size_t i = 0; i < modules.size(); ++i)
    parameters_.evict(name(modules[i], "weight"), layers[i].weight);
  return packed;
}

std::unique_ptr<PackedLinear> ParameterLoader::tied_linear(std::string_view weight_module,
                                                           std::string_view bias_module,
                                                           LinearShape shape,
                                                           Arithmetic arithmetic) const {
  const LinearWeights layer{weight(weight_module, shape.outputs, shape.inputs),
                            bias(bias_module, shape.outputs)};
  auto packed = ops_.pack({&layer, 1}, arithmetic);
  parameters_.evict(name(weight_module, "weight"), layer.weight);
  return packed;
}

}  // namespace mpnet

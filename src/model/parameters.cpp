#include "model/parameters.h"

namespace mpnet {

Tensor ParameterLoader::weight(const std::string& module, std::size_t rows,
                               std::size_t columns) const {
  return file_.tensor(prefix_ + module + ".weight", {rows, columns});
}

Tensor ParameterLoader::bias(const std::string& module, std::size_t width) const {
  return file_.tensor(prefix_ + module + ".bias", {width});
}

// On the CPU the table stays in the file, and only the rows that texts use come back into memory.
Tensor ParameterLoader::embedding_table(const std::string& module, std::size_t rows,
                                        std::size_t width) const {
  const Tensor table = weight(module, rows, width);
  Tensor uploaded = ops_.upload(table);
  file_.evict(table);
  return uploaded;
}

LayerNorm ParameterLoader::layer_norm(const std::string& module, std::size_t width,
                                      float epsilon) const {
  const Tensor gain = file_.tensor(prefix_ + module + ".weight", {width});
  return {ops_.upload(gain.to_float()), ops_.upload(bias(module, width).to_float()), epsilon};
}

std::unique_ptr<PackedLinear> ParameterLoader::linear(const std::vector<std::string>& modules,
                                                      LinearShape shape,
                                                      Arithmetic arithmetic) const {
  std::vector<LinearWeights> layers;
  layers.reserve(modules.size());
  for (const std::string& module : modules) {
    layers.push_back({weight(module, shape.outputs, shape.inputs),
                      shape.has_bias ? bias(module, shape.outputs) : Tensor()});
  }
  auto packed = ops_.pack(layers, arithmetic);
  for (const LinearWeights& layer : layers) file_.evict(layer.weight);
  return packed;
}

}  // namespace mpnet

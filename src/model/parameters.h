#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/safetensors.h"
#include "ops/ops.h"

namespace mpnet {

/// Takes a checkpoint's tensors to a back end, by the names of their modules. Threads may share it.
class ParameterLoader {
 public:
  /// `prefix` goes before every name.
  ParameterLoader(const Safetensors& file, const Ops& ops, std::string prefix = "")
      : file_(file), ops_(ops), prefix_(std::move(prefix)) {}

  ParameterLoader within(const std::string& module) const {
    return {file_, ops_, prefix_ + module + "."};
  }

  /// In main memory, in the checkpoint's type.
  Tensor weight(const std::string& module, std::size_t rows, std::size_t columns) const;

  Tensor embedding_table(const std::string& module, std::size_t rows, std::size_t width) const;

  LayerNorm layer_norm(const std::string& module, std::size_t width, float epsilon) const;

  struct LinearShape {
    std::size_t inputs;
    std::size_t outputs;
    bool has_bias = true;
  };

  /// Several modules, each of this shape, become one layer.
  std::unique_ptr<PackedLinear> linear(const std::vector<std::string>& modules, LinearShape shape,
                                       Arithmetic arithmetic) const;

 private:
  Tensor bias(const std::string& module, std::size_t width) const;

  const Safetensors& file_;
  const Ops& ops_;
  std::string prefix_;
};

}  // namespace mpnet

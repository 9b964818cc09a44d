#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/weights.h"
#include "model/config.h"
#include "ops/ops.h"

namespace mpnet {

/// Whether a tensor's name is of the embeddings or the layers, rather than of what stands on them.
inline bool belongs_to_encoder(std::string_view name) {
  return name.starts_with("embeddings.") || name.starts_with("encoder.");
}

/// Whether it is of a task head, whose names are saved with no prefix.
inline bool belongs_to_head(std::string_view name) {
  return name.starts_with("lm_head.") || name.starts_with("classifier.") ||
         name.starts_with("qa_outputs.");
}

/// How to make the tensors that a checkpoint lacks.
struct Initialization {
  std::uint64_t seed = 0;
  double deviation = 0;
  std::size_t padding_row = 0;  ///< Zeros, in the word and position tables.
  bool encoder_too = true;
};

Initialization initialization(const MPNetConfig& config, std::uint64_t seed);

/// The source values of a model's parameters. The model's constructors are the one list of them:
/// this notes what they ask for, so that it can be saved. Threads may share it.
class Parameters {
 public:
  enum class Role { matrix, table, bias, gain };

  /// Gets each parameter once, and gives the tensor that is trained in its place, or an empty one.
  using Adopt = std::function<Tensor(const std::string& name, const Shape&, const Tensor& values)>;

  /// Without `fresh`, a missing tensor is an error.
  explicit Parameters(Weights stored, std::optional<Initialization> fresh = {}, Adopt adopt = {})
      : stored_(std::move(stored)), fresh_(fresh), adopt_(std::move(adopt)) {}

  /// A gain or a bias comes as float32, and the others in the checkpoint's type.
  Tensor get(const std::string& name, const Shape& shape, Role role);

  /// For a tensor that will not be read whole again.
  void evict(const std::string& name, const Tensor& tensor) const;

  const Weights& stored() const { return stored_; }

  /// Every tensor that was asked for.
  StoredTensors used() const;

 private:
  Weights stored_;
  std::optional<Initialization> fresh_;
  Adopt adopt_;
  mutable std::mutex mutex_;
  std::map<std::string, Tensor> made_;  // Those that are not the checkpoint's.
  StoredTensors used_;
};

/// Takes parameters to a back end, by the names of their modules.
class ParameterLoader {
 public:
  /// `prefix` goes before every name.
  ParameterLoader(Parameters& parameters, const Ops& ops, std::string prefix = "")
      : parameters_(parameters), ops_(ops), prefix_(std::move(prefix)) {}

  ParameterLoader within(std::string_view module) const {
    return {parameters_, ops_, name(module, "")};
  }

  /// These stay in main memory.
  Tensor weight(std::string_view module, std::size_t rows, std::size_t columns) const;
  Tensor bias(std::string_view module, std::size_t width) const;
  /// On the CPU a table stays in its file, and only the rows that texts use come into memory.
  Tensor table(std::string_view module, std::size_t rows, std::size_t width) const;

  LayerNorm layer_norm(std::string_view module, std::size_t width, double epsilon) const;

  struct LinearShape {
    std::size_t inputs;
    std::size_t outputs;
    bool has_bias = true;
  };

  /// Several modules, each of this shape, become one layer.
  std::unique_ptr<PackedLinear> linear(const std::vector<std::string_view>& modules,
                                       LinearShape shape, Arithmetic arithmetic) const;

  /// A layer whose weight and bias belong to different modules.
  std::unique_ptr<PackedLinear> tied_linear(std::string_view weight_module,
                                            std::string_view bias_module, LinearShape shape,
                                            Arithmetic arithmetic) const;

 private:
  std::string name(std::string_view module, std::string_view part) const;

  Parameters& parameters_;
  const Ops& ops_;
  std::string prefix_;
};

}  // namespace mpnet

#pragma once

#include <filesystem>

#include "model/encoder.h"
#include "model/head.h"
#include "runtime/engine.h"

namespace mpnet {

/// How `seed` makes the weights that a checkpoint lacks.
Initialization initialization(const MPNetConfig& config, std::uint64_t seed);

/// Throws ModelError if transformers would compute something else from the saved model.
void require_same_in_transformers(const MPNetConfig& config, Head head);

/// Whether a tensor is of a task head, whose names have no prefix.
bool belongs_to_head(std::string_view name);

/// The name that transformers saves a tensor by.
std::string saved_name(const MPNetConfig& config, Head head, const std::string& name);
Weights saved_weights(const MPNetConfig& config, Head head, const StoredTensors& tensors);

/// Writes model.safetensors and config.json, making the folder if need be.
void save_checkpoint(MPNetConfig config, Head head, const StoredTensors& tensors,
                     const std::filesystem::path& folder);

/// An encoder and a head, loaded into an engine.
class Network {
 public:
  /// Throws ModelError if the checkpoint lacks the head, unless `seed` allows random weights for
  /// whatever is missing.
  Network(Engine engine, Checkpoint checkpoint, Head head, std::optional<std::uint64_t> seed = {});

  const Engine& engine() const { return engine_; }
  const MPNetConfig& config() const { return config_; }
  Head head() const { return head_; }
  /// Throws FileError if the weights, some of which it reads in place, have been written to.
  const Encoder& encoder() const {
    parameters_.stored().require_unchanged();
    return encoder_;
  }
  const HeadLayers& head_layers() const { return head_layers_; }

  Weights weights() const { return saved_weights(config_, head_, parameters_.used()); }
  void save(const std::filesystem::path& folder) const;

  /// Copies to main memory. Throws NumericError for a NaN or an infinity.
  Tensor to_host(const Tensor& x) const;

 private:
  Engine engine_;
  Head head_;
  bool drops_a_head_;
  MPNetConfig config_;
  Parameters parameters_;
  Encoder encoder_;
  HeadLayers head_layers_;
};

}  // namespace mpnet

#pragma once

#include <filesystem>

#include "model/encoder.h"
#include "model/head.h"
#include "runtime/engine.h"

namespace mpnet {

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

  Weights weights() const;  ///< By their saved names.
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

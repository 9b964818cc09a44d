#pragma once

#include "runtime/engine.h"
#include "train/parameter_store.h"

namespace mpnet {

struct Update {
  std::size_t step = 0;  ///< From 0.
  double encoder_rate = 0;
  double head_rate = 0;
  double weight_decay = 0;
  double gradient_scale = 1;
};

/// AdamW with PyTorch's constants. As in transformers, biases and gains do not decay.
class Optimizer {
 public:
  Optimizer(ParameterStore& store, const Engine& engine);

  double gradient_norm() const;

  /// One pass through memory. If it throws, some parameters have moved and others have not.
  void update(const Update& update);

 private:
  // Some rows of one parameter.
  struct Piece {
    const Parameter* parameter;
    bool in_encoder;
    bool decays;
    std::size_t begin;
    std::size_t end;
    // For each row, whether its moments are known to be zero. Most of a word table's stay so.
    std::vector<std::uint8_t> idle;
  };

  void update(Piece& piece, const AdamStep& step) const;

  const Engine& engine_;
  std::vector<Piece> pieces_;
  std::vector<float> zeros_;
};

}  // namespace mpnet

#pragma once

#include <optional>
#include <string>

#include "io/weights.h"
#include "model/config.h"

namespace mpnet {

/// What stands on the encoder. The base model has the pooler, or nothing.
enum class Head { none, pooler, masked_lm, sequence, choice, token, answer };

/// transformers' class for it, such as MPNetForMaskedLM.
std::string class_name(const MPNetConfig& config, Head head);

/// Whether `architectures` names it. That alone does not show that its weights are there.
bool declares(const MPNetConfig& config, Head head);

/// A configuration and its weights, whichever library wrote them. The tensors have transformers'
/// names and orientation, and the encoder's have no prefix.
struct Checkpoint {
  static Checkpoint from(const Json& config, const Weights& weights);

  /// The tensors decide whether there is a head. Where several heads share their names,
  /// `architectures` says which it is, or else it passes for any that fits.
  bool has(Head head) const;

  /// The first that it has of the task heads, the pooler and none.
  Head best_head() const;

  MPNetConfig config;
  Weights weights;
};

}  // namespace mpnet

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "io/json.h"
#include "mpnet/config.h"
#include "ops/ops.h"

namespace mpnet {

/// All that sets the encoders of one `model_type` apart, in transformers' names.
struct Family {
  std::string_view class_prefix;
  std::string_view body;  ///< What the encoder's tensors start with, in a model with a head.
  std::string_view query, key, value, attention_output, attention_norm;
  bool relative_bias;  ///< Otherwise it has token types.
};

/// Throws ModelError, naming the file and the field, for anything that we could not run faithfully.
MPNetConfig read_config(const Json& file, bool written_by_paddle = false);

/// Whether a config.json is of a model that PaddleNLP wrote.
bool says_paddle(const Json& file);

// These take a valid configuration.
const Family& family_of(const MPNetConfig& config);
Activation activation_of(const MPNetConfig& config);

/// The id that takes no position. Positions count from the next number.
std::int32_t padding_id(const MPNetConfig& config);

inline std::size_t longest_sequence(const MPNetConfig& config) {
  return config.max_position_embeddings - padding_id(config) - 1;
}

}  // namespace mpnet

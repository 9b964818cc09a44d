#pragma once

#include <memory>

#include "runtime/loading.h"
#include "runtime/network.h"
#include "text/tokenizer.h"

namespace mpnet {

/// A network with its tokenizer and its length limit.
class TextNetwork {
 public:
  /// For a folder of transformers' or PaddleNLP's, or the encoder in one of sentence-transformers'.
  static std::shared_ptr<const TextNetwork> load(std::string_view model, const Settings& settings,
                                                 Head head);

  /// The length is the user's, or else the tokenizer's as far as the position table allows.
  TextNetwork(Engine engine, const CheckpointFiles& checkpoint, Head head, TokenizerSpec spec,
              std::optional<std::size_t> length);

  const Tokenizer tokenizer;
  const Network network;
  const std::size_t max_length;
};

}  // namespace mpnet

#pragma once

#include <memory>

#include "runtime/loading.h"
#include "runtime/network.h"
#include "text/tokenizer.h"

namespace mpnet {

/// How the task for this head uses the tokens. With no head, they are the result.
inline Use use_by_task(Head head) {
  return head <= Head::pooler || head == Head::token ? Use::tokens : Use::scores;
}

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

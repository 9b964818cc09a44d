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

/// For an input that was cut at `max_length`: throws InputError unless that is allowed.
void require_truncation_allowed(Overflow overflow, std::size_t max_length);

/// Throws ModelError unless the word table has a row for each id.
void require_vectors_for(const Tokenizer& tokenizer, const MPNetConfig& config);

/// A network with its tokenizer and its length limit.
class TextNetwork {
 public:
  /// For a folder of transformers' or PaddleNLP's, or the encoder in one of sentence-transformers'.
  static std::shared_ptr<const TextNetwork> load(std::string_view model, const Settings& settings,
                                                 Head head);
  static std::shared_ptr<const TextNetwork> load(Engine engine, ModelFiles& files,
                                                 const Settings& settings, Head head);

  /// The length is the user's, or else the tokenizer's as far as the position table allows.
  TextNetwork(Engine engine, Checkpoint checkpoint, Head head, TokenizerSpec spec,
              const Settings& settings, LazySource source);

  const Tokenizer tokenizer;
  const Network network;
  const std::size_t max_length;
  const Settings settings;
  const LazySource source;
};

}  // namespace mpnet

#pragma once

#include <string>

#include "model/encoder.h"
#include "mpnet/text_embedding.h"
#include "runtime/engine.h"
#include "tasks/embedding_head.h"
#include "text/tokenizer.h"

namespace mpnet {

/// The parts of a model and the choices of one call.
struct EmbeddingCall {
  const Engine& engine;
  const Tokenizer& tokenizer;
  const Encoder& encoder;
  const EmbeddingHead& head;
  std::string prompt;
  bool pool_prompt;
  std::size_t max_length;
  const std::function<void(const EmbedProgress&)>& on_progress;
};

/// Tokenizes, batches and encodes on all the engine's threads. Equal texts are computed once.
Matrix embed_texts(const EmbeddingCall& call, const Texts& texts);

}  // namespace mpnet

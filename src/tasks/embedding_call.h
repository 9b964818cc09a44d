#pragma once

#include <string>

#include "mpnet/text_embedding.h"
#include "tasks/embedding_head.h"
#include "tasks/text_network.h"

namespace mpnet {

/// The parts of a model and the choices of one call.
struct EmbeddingCall {
  const TextNetwork& model;
  const EmbeddingHead& head;
  std::string prompt;
  bool pool_prompt;
  std::size_t max_length;
  const ProgressCallback& on_progress;
};

/// Tokenizes, batches and encodes on all the engine's threads. Equal texts are computed once.
Matrix embed_texts(const EmbeddingCall& call, const Texts& texts);

}  // namespace mpnet

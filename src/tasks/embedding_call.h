#pragma once

#include <string>

#include "mpnet/text_embedding.h"
#include "tasks/embedding_head.h"
#include "tasks/text_network.h"

namespace mpnet {

/// The parts of a model and the choices of one call.
struct EmbeddingCall {
  /// The prompt and the text, cut at the length limit.
  Encoding encode(std::string_view text) const;
  /// Throws InputError if it is empty, or was cut and must not be.
  void require_usable(const Encoding& encoding) const;

  const TextNetwork& model;
  const EmbeddingHead& head;
  EmbeddingHead::Ending ending;
  std::string prompt;
  bool pool_prompt;
  std::size_t max_length;
  std::optional<bool> truncate_left;
  bool add_special_tokens;
  Overflow overflow;
  std::optional<std::size_t> stride;
  ProgressCallback on_progress;
};

// These tokenize, batch and encode on all the engine's threads. Equal texts are computed once.
Matrix embed_texts(const EmbeddingCall& call, const Texts& texts);
std::vector<Matrix> embed_tokens(const EmbeddingCall& call, const Network& network,
                                 const Texts& texts);

}  // namespace mpnet

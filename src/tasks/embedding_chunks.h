#pragma once

#include "tasks/embedding_call.h"

namespace mpnet {

/// Progress counts whole texts, in proportion to the chunks that are done.
Chunks embed_chunks(const EmbeddingCall& call, const Texts& texts);

/// Each text's mean over its chunks. A text that fits gets the bits that `embed_texts` gives it.
Matrix embed_by_mean(const EmbeddingCall& call, const Texts& texts);

/// Those of all a text's chunks, each with the prompt and the special tokens.
std::size_t tokens_in_chunks(const EmbeddingCall& call, std::string_view text);

}  // namespace mpnet

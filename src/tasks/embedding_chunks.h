#pragma once

#include "tasks/embedding_call.h"

namespace mpnet {

/// Progress counts whole texts, in proportion to the chunks that are done.
Chunks embed_chunks(const EmbeddingCall& call, const Texts& texts);

/// Each text's mean over its chunks. A text that fits gets the bits that `embed_texts` gives it.
Matrix embed_by_mean(const EmbeddingCall& call, const Texts& texts);

}  // namespace mpnet

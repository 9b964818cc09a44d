#pragma once

// The library's calls as operations. The models that they are given must outlast them.

#include <mpnet/tasks.h>
#include <mpnet/text_embedding.h>

#include "operation.h"

namespace mpnet::server {

// These give `values`.
Operation embedding(const TextEmbedding& model, const EmbedOptions& options,
                    std::optional<std::size_t> dimensions = {});
Operation token_embedding(const TextEmbedding& model, const EmbedOptions& options);
Operation classifying(const TextClassifier& model, const ClassifyOptions& options);

// These give `json`.
Operation tagging(const Tagger& model, const TagOptions& options);
Operation answering(const QuestionAnswerer& model, const AnswerOptions& options);
Operation choosing(const MultipleChooser& model);
Operation mask_filling(const MaskFiller& model, const FillOptions& options);

}  // namespace mpnet::server

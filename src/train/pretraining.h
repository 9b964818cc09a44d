#pragma once

// Masked and permuted language modelling (Song et al., 2020). Both streams of its attention are
// rows of one sequence, so the ordinary encoder computes them:
//
//   the n tokens, in place | a slot for each of the k predicted ones | a query for each
//
// Slots and queries take their token's position, and hold the mask, a random token or their own.

#include "model/encoder.h"
#include "train/samples.h"

namespace mpnet {

/// Packs the texts into sequences of up to the model's length: <s>, and each text with a </s>.
TrainingSet pretraining_set(const TrainingData& data, const StartingPoint& start,
                            const std::filesystem::path& folder, ThreadPool& pool);

/// Draws what a sample of that set predicts and in which order, and appends the slots and queries.
void permute_tokens(Sample& sample, const Tokenizer& tokenizer, std::uint64_t key);

/// Adds the positions, and who sees whom, for a sequence of that form. `predicted` has the places
/// of its k tokens, in their order.
void append_two_streams(std::size_t length, std::span<const std::size_t> predicted,
                        std::int32_t padding_id, TokenBatch& batch);

}  // namespace mpnet

#pragma once

// Cutting a text of any length into the windows of a plan.

#include "tasks/plan.h"

namespace mpnet {

/// Adds windows over a text of any length, for the logits of the `wanted` pieces, which ascend.
/// Each piece is read in the window where it is furthest from an edge.
void add_sliding_windows(const Tokenizer& tokenizer, std::size_t max_length, const Pieces& pieces,
                         std::span<const std::size_t> wanted, std::optional<std::size_t> stride,
                         Plan& plan);

/// What question answering takes unless it is given a length.
inline constexpr std::size_t kAnswerWindow = 384;

/// Adds windows that each hold the question and a part of the context, for the logits of <s> and of
/// that part, and gives the parts.
std::vector<Offsets> add_question_windows(const Tokenizer& tokenizer, std::size_t max_length,
                                          std::string_view question, const Pieces& context,
                                          std::optional<std::size_t> stride, Plan& plan);

/// The user's stride, or else a share of a window with room for `capacity` tokens.
std::size_t stride_for(std::optional<std::size_t> stride, std::size_t capacity);

}  // namespace mpnet

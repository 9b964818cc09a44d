#pragma once

#include "commands.h"

namespace mpnet::cli {

/// From the arguments, the input file or standard input.
std::vector<std::string> gather_texts(const Arguments& arguments);

/// Embeds with a progress bar, and reports the texts that were cut.
Matrix embed_and_report(const Arguments& arguments, const TextEmbedding& model, const Texts& texts);

void report_truncation(std::size_t truncated, std::size_t texts,
                       std::optional<std::size_t> max_length);

}  // namespace mpnet::cli

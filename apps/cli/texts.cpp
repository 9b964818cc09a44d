#include "texts.h"

#include <fmt/format.h>
#include <unistd.h>

#include "console.h"

namespace mpnet::cli {

std::vector<std::string> gather_texts(const Arguments& arguments) {
  if (arguments.input && !arguments.texts.empty())
    throw UsageError("give texts as arguments or with -i, not both");
  if (!arguments.texts.empty()) return arguments.texts;
  if (!arguments.input && isatty(STDIN_FILENO) != 0) {
    throw UsageError("no texts: give them as arguments, with -i FILE, or through a pipe");
  }
  return read_texts(arguments.input.value_or("-"), arguments.reading);
}

Matrix embed_and_report(const Arguments& arguments, const TextEmbedding& model,
                        const Texts& texts) {
  ProgressBar bar("embedding", "texts");
  bar.update(0, texts.size());
  std::size_t truncated = 0;
  const auto on_progress = [&](const EmbedProgress& progress) {
    bar.update(progress.texts, texts.size());
    truncated = progress.truncated;
  };
  Matrix vectors =
      model.embed(texts, {.prompt_name = arguments.prompt_name, .on_progress = on_progress});
  report_truncation(truncated, texts.size(), model.max_length());
  return vectors;
}

void report_truncation(std::size_t truncated, std::size_t texts,
                       std::optional<std::size_t> max_length) {
  if (truncated == 0) return;
  note(fmt::format("{} of {} {} cut at {}", truncated, texts,
                   texts == 1       ? "text was"
                   : truncated == 1 ? "texts was"
                                    : "texts were",
                   max_length ? fmt::format("{} tokens", *max_length) : "the model's length"));
}

}  // namespace mpnet::cli

#include "report.h"

#include <fmt/format.h>

#include "texts.h"

namespace mpnet::cli {

double shortest(float value) { return std::strtod(fmt::to_string(value).c_str(), nullptr); }

std::string json_line(const JsonObject& object) {
  return object.dump(-1, ' ', false, JsonObject::error_handler_t::replace) + '\n';
}

ProgressCallback Watcher::callback() {
  bar_.update(0, 1);
  return [this](const Progress& progress) {
    bar_.update(progress.texts, progress.total);
    last_ = progress;
  };
}

void Watcher::finish(std::optional<std::size_t> max_length) const {
  report_truncation(last_.truncated, last_.total, max_length);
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

Matrix embed_and_report(const Arguments& arguments, const TextEmbedding& model,
                        const Texts& texts) {
  Watcher watcher("embedding");
  Matrix vectors =
      model.embed(texts, {.prompt_name = arguments.prompt_name, .on_progress = watcher.callback()});
  watcher.finish(model.max_length());
  return vectors;
}

Results::Results(const Arguments& arguments) : json_(arguments.json || arguments.output) {
  if (!arguments.output || arguments.output == "-") return;
  const std::string extension = std::filesystem::path(*arguments.output).extension();
  if (!extension.empty() && extension != ".jsonl" && extension != ".ndjson") {
    throw UsageError(*arguments.output +
                     ": results are written as JSON Lines, so name a .jsonl file");
  }
  refuse_to_overwrite_input(arguments);
  file_.emplace(*arguments.output);
}

void Results::add(const JsonObject& object, std::string_view plain) {
  lines_ += json_ ? json_line(object) : plain;
}

void Results::finish() const { file_ ? file_->write(lines_) : print(lines_); }

}  // namespace mpnet::cli

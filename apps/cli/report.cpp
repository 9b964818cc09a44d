#include "report.h"

#include <fmt/format.h>

#include "texts.h"

namespace mpnet::cli {

std::string json_line(const JsonObject& object) { return json_text(object) + '\n'; }

std::string plain_id(std::string_view id) {
  return id.starts_with('"') ? JsonObject::parse(id).get<std::string>() : std::string(id);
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

std::string evaluation_report(const Evaluation& evaluation, bool json, JsonObject object) {
  std::string plain;
  for (const auto& [name, value] : evaluation.metrics) {
    object[name] = value;
    plain += fmt::format("{:<12} {:.4f}\n", name, value);
  }
  object["examples"] = evaluation.examples;
  return json ? json_line(object)
              : plain + fmt::format("{:<12} {}\n", "examples", evaluation.examples);
}

void Lines::add_json(std::string_view id, std::string_view line) {
  out_ += '{';
  if (!id.empty()) out_.append("\"id\":").append(id) += ',';
  out_ += line.substr(1);
}

void Lines::start_plain(const Row& row, std::optional<std::size_t> number) {
  if (shows_ids_) {
    out_ += printable(plain_id(row.id)) + '\t';
  } else if (number) {
    out_ += fmt::format("{}\t", *number);
  }
}

std::string output_extension(const Arguments& arguments) {
  std::string extension = std::filesystem::path(arguments.output.value_or("")).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

std::string results_path(const Arguments& arguments) {
  std::string path = arguments.output.value_or("-");
  const std::string extension = output_extension(arguments);
  if (!extension.empty() && extension != ".jsonl" && extension != ".ndjson")
    throw UsageError(path + ": results are written as JSON Lines, so name a .jsonl file");
  return path;
}

Results::Results(const Arguments& arguments) : arguments_(arguments) {
  const std::string path = results_path(arguments);
  if (path == "-") return;
  refuse_to_overwrite(arguments, arguments.input.value_or("-"));
  file_.emplace(path);
}

}  // namespace mpnet::cli

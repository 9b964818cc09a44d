#pragma once

#include <nlohmann/json.hpp>

#include "commands.h"
#include "console.h"

namespace mpnet::cli {

using JsonObject = nlohmann::ordered_json;

/// The double that prints with the float's own shortest digits.
double shortest(float value);

std::string json_line(const JsonObject& object);

/// A progress bar for one call, and afterwards a note of how many inputs were cut.
class Watcher {
 public:
  explicit Watcher(std::string label) : bar_(std::move(label), "texts") {}

  /// It must not outlive the watcher.
  ProgressCallback callback();
  void finish(std::optional<std::size_t> max_length) const;

 private:
  ProgressBar bar_;
  Progress last_;
};

void report_truncation(std::size_t truncated, std::size_t texts,
                       std::optional<std::size_t> max_length);

/// Embeds with a Watcher.
Matrix embed_and_report(const Arguments& arguments, const TextEmbedding& model, const Texts& texts);

/// Where a command's results go. Make it before computing them: it throws if -o could not be
/// written.
class Results {
 public:
  explicit Results(const Arguments& arguments);

  /// One result in both forms. `plain` is whole lines, with tabs between their fields.
  void add(const JsonObject& object, std::string_view plain);
  void finish() const;

 private:
  std::optional<TextFile> file_;
  bool json_;
  std::string lines_;
};

}  // namespace mpnet::cli

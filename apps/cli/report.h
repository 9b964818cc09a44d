#pragma once

#include "commands.h"
#include "console.h"
#include "results/results.h"

namespace mpnet::cli {

std::string json_line(const JsonObject& object);

/// An id, which is JSON, as a person would write it.
std::string plain_id(std::string_view id);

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

/// The metrics a line each, or one JSON object that starts with the fields of `object`.
std::string evaluation_report(const Evaluation& evaluation, bool json, JsonObject object = {});

/// Results in the form that the flags ask for: JSON Lines, or lines with tabs between their fields.
class Lines {
 public:
  Lines(const Arguments& arguments, std::string& out)
      : json_(arguments.json || arguments.output),
        shows_ids_(arguments.reading.id_column.has_value()),
        out_(out) {}

  bool json() const { return json_; }

  /// `id` is JSON, and goes first unless it is empty.
  void add(std::string_view id, const JsonObject& object) { add_json(id, json_line(object)); }
  void add_json(std::string_view id, std::string_view line);
  void add_plain(std::string_view lines) { out_ += lines; }
  /// Starts a plain line with the row's id if --id-column asks for it, or else with any `number`.
  void start_plain(const Row& row, std::optional<std::size_t> number = {});
  std::string& text() { return out_; }  ///< For another form.

 private:
  bool json_;
  bool shows_ids_;
  std::string& out_;
};

/// That of -o, in lower case.
std::string output_extension(const Arguments& arguments);

/// -o, or "-". Throws unless its name suits JSON Lines.
std::string results_path(const Arguments& arguments);

/// For results that are all made before any is written. It throws at once if they could not be.
class Results {
 public:
  explicit Results(const Arguments& arguments);

  Lines lines() { return {arguments_, text_}; }
  void finish() const { file_ ? file_->write(text_) : print(text_); }

 private:
  const Arguments& arguments_;
  std::optional<TextFile> file_;
  std::string text_;
};

}  // namespace mpnet::cli

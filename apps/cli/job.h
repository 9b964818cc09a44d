#pragma once

#include "report.h"

namespace mpnet::cli {

/// Ends a job at Ctrl-C, SIGTERM or the closing of its terminal, so that it saves its work.
struct Interrupted {
  int signal;
};

/// From now on, the first such signal only makes `throw_if_interrupted` throw.
void catch_interruptions();

/// For Settings::check_interrupt.
void throw_if_interrupted();

/// A command's FileJob, with its progress bar and its closing notes. Make it before loading the
/// model, since it checks the input and the output.
class Job {
 public:
  Job(const Arguments& arguments, std::string label, Table input, const std::string& output);

  void run(const std::function<JobProgress(const FileJob&)>& work,
           std::optional<std::size_t> max_length);

  /// `compute(group)` gives a group's results, and `show(results, i, row, number, lines)` adds
  /// those of its row i, which is row `number` of the input.
  template <class Compute, class Show>
  void run(const Sourced& model, const Compute& compute, const Show& show) {
    const auto both = [&](const Work::Group& group) -> Work::Writing {
      return [&, results = compute(group), group](std::span<std::string> outputs) {
        Lines lines(arguments_, outputs[0]);
        for (std::size_t i = 0; i < group.rows.size(); ++i)
          show(results, i, group.rows[i], group.first + i, lines);
      };
    };
    run([&](const FileJob& job) { return job.run({both, settings_of(model)}); },
        arguments_.settings.max_length);
  }

 private:
  std::map<std::string, std::string> settings_of(const Sourced& model) const;
  void show_progress(const JobProgress& progress);

  const Arguments& arguments_;
  ProgressBar bar_;
  bool started_ = false;
  FileJob job_;
};

}  // namespace mpnet::cli

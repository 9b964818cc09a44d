#include "job.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>

namespace mpnet::cli {
namespace {

std::atomic<int> received_signal = 0;

// A second signal ends the process at once, and one that is ignored stays so.
void catch_once(int signal) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action.sa_handler = [](int number) { received_signal = number; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_interruptions() {
  std::ranges::for_each(std::array{SIGINT, SIGTERM, SIGHUP}, catch_once);
}

void throw_if_interrupted() {
  if (received_signal != 0) throw Interrupted{received_signal};
}

Job::Job(const Arguments& arguments, std::string label, Table input, const std::string& output)
    : arguments_(arguments),
      bar_(std::move(label), "texts"),
      job_(std::move(input), output,
           {arguments.restart, [this](const JobProgress& progress) { show_progress(progress); },
            throw_if_interrupted}) {}

void Job::show_progress(const JobProgress& progress) {
  if (!std::exchange(started_, true) && progress.resumed > 0)
    note(fmt::format("carrying on after the {} rows that are done", progress.resumed));
  if (job_.output() != "-" || !output_is_terminal()) bar_.update(progress.texts, progress.total);
}

void Job::run(const std::function<JobProgress(const FileJob&)>& work,
              std::optional<std::size_t> max_length) {
  if (job_.output() != "-") catch_interruptions();
  const JobProgress done = work(job_);
  report_truncation(done.truncated, done.texts, max_length);
  if (done.truncated > 0 && arguments_.command == "embed" && job_.output() != "-")
    note("to keep the whole of each text, give --chunks");
  std::ranges::for_each(done.remarks, note);
  if (done.texts == 0) note("the input has no records");
  if (done.empty == 0 || job_.input().rows) return;
  note(fmt::format(
      "{} of {} texts {}", done.empty, done.texts,
      done.empty == 1 ? "was empty, and keeps its row" : "were empty, and keep their rows"));
}

std::map<std::string, std::string> Job::settings_of(const Sourced& model) const {
  if (job_.output() == "-") return {};
  const Arguments& a = arguments_;
  const ModelSource source = model.source().value_or(ModelSource{});
  const auto count = [](std::optional<std::size_t> n) {
    return n ? fmt::to_string(*n) : "default";
  };
  return {{"command", a.command},
          {"model", source.name},
          {"revision", source.revision},
          {"compute_type", std::string(to_string(a.settings.compute_type))},
          {"device", a.settings.device},
          {"max_length", count(a.settings.max_length)},
          {"overflow", std::string(to_string(a.settings.overflow))},
          {"top_k", count(a.top_k)},
          {"stride", count(a.settings.stride)},
          {"max_answer_length", count(a.max_answer_length)},
          {"raw_scores", fmt::to_string(a.raw_scores)},
          {"always_answer", fmt::to_string(a.always_answer)}};
}

}  // namespace mpnet::cli

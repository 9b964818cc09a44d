#include <algorithm>

#include "base/fail.h"
#include "io/record_source.h"
#include "jobs/partial_output.h"
#include "jobs/row_groups.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kRowsACheck = 4096;

bool is_streamed(const fs::path& path) { return path == "-" || is_stream(path); }

void refuse_to_overwrite(const Table& input, const fs::path& output,
                         std::span<const std::string> suffixes) {
  if (input.rows || is_streamed(output)) return;
  for (const fs::path& name : PartialOutput::names_for(output, suffixes)) {
    if (is_input(name, input.path))
      fail<InputError>("{} is the input, which the results would overwrite", name.string());
  }
}

// An empty input is most often a pipe whose writer has failed.
void refuse_to_empty(const fs::path& output, const Work& work, const std::string& input) {
  if (is_streamed(output) || !fs::exists(output) || fs::file_size(output) <= work.header_size)
    return;
  fail<InputError>("{} has no records, so {} keeps its earlier results", input, output.string());
}

[[noreturn]] void fail_for_row(const std::string& file, const Row& row, const ItemError& error) {
  if (row.line == 0) throw error;
  fail<InputError>("{}, line {}: {}", file, row.line, error.cause);
}

// Writes groups on another thread, and saves the state after them.
class Writer {
 public:
  Writer(const fs::path& output, const Work& work, std::string input_hash)
      : work_(work), state_{.settings = work.settings, .input_hash = std::move(input_hash)} {
    state_.sizes.resize(1 + work.suffixes.size());
    state_.sizes[0] = work.header_size;
    if (!is_streamed(output)) {
      partial_.emplace(output, work.suffixes);
    } else if (work.header_size > 0) {
      fail<InputError>("{} is a pipe or a device, which can take only JSON Lines", output.string());
    } else {
      stream_.emplace(output == "-" ? File::standard_output() : File(output, "wbe"));
    }
  }

  // Passes over the rows that earlier runs have finished.
  JobProgress resume(RowReader& reader, const JobOptions& options) {
    if (!partial_) return {};
    if (const auto saved = options.restart ? std::nullopt : partial_->saved_state()) {
      require_same_settings(*saved);
      const bool both_files = !saved->input_hash.empty() && !state_.input_hash.empty();
      if (both_files && saved->input_hash != state_.input_hash) refuse("the input has changed");
      for (std::size_t i = 0; i < saved->progress.texts; ++i) {
        const std::optional<Row> row = reader.next();
        if (!row) break;
        add_row(rows_hash_, *row);
        if (options.check_interrupt && i % kRowsACheck == 0) options.check_interrupt();
      }
      if (rows_hash_.hexadecimal() != saved->rows_hash) refuse("the input has changed");
      state_.rows_hash = saved->rows_hash;
      state_.progress = saved->progress;
      state_.progress.resumed = saved->progress.texts;
      state_.sizes = saved->sizes;
    } else {
      partial_->forget();
    }
    partial_->start_at(state_.sizes);
    return state_.progress;
  }

  // `rows` must stay where they are, since `writing` may refer to them.
  void start(std::vector<Row> rows, Work::Writing writing, const JobProgress& after) {
    wait();
    busy_ = on_another_thread([this, rows = std::move(rows), writing = std::move(writing), after] {
      write(rows, writing, after);
    });
  }

  void wait() {
    if (busy_.valid()) busy_.get();
  }

  // After a failure, keeps what it can. The first error is the one to report.
  void salvage() noexcept {
    if (busy_.valid()) busy_.wait();
    try {
      if (partial_ && state_.progress.texts > 0) partial_->save(state_);
    } catch (const std::exception&) {
      return;
    }
  }

  void finish(const std::string& input_bytes_hash, const std::string& name) {
    wait();
    if (!state_.input_hash.empty() && rows_hash_.hexadecimal() != state_.input_hash)
      fail<InputError>("{} changed while it was being read", name);
    if (!partial_) return;
    const Work::Finished finished{partial_->draft(), state_.progress.texts, input_bytes_hash};
    partial_->publish(work_.finish ? work_.finish(finished) : Work::Ending{});
  }

 private:
  void write(std::span<const Row> rows, const Work::Writing& writing, const JobProgress& after) {
    std::vector<std::string> bytes(state_.sizes.size());
    writing(bytes);
    for (const Row& row : rows) add_row(rows_hash_, row);
    if (stream_) {
      stream_->write(bytes[0]);
      stream_->flush();
    }
    if (!partial_) return;
    partial_->append(bytes, state_);
    state_.progress = after;
    state_.rows_hash = rows_hash_.hexadecimal();
    if (Clock::now() - saved_at_ < std::chrono::milliseconds(500)) return;
    partial_->save(state_);
    saved_at_ = Clock::now();
  }

  // A model is known by its revision, so its folder may move.
  void require_same_settings(const JobState& saved) const {
    for (const auto& [name, value] : state_.settings) {
      const auto earlier = saved.settings.find(name);
      if (name == "model" || (earlier != saved.settings.end() && earlier->second == value))
        continue;
      if (earlier == saved.settings.end()) refuse("it was another command's");
      if (name == "revision" && saved.settings.contains("model")) {
        refuse(fmt::format("its model was {} at revision {}", saved.settings.at("model"),
                           earlier->second));
      }
      refuse(fmt::format("its {} was {:?}, not {:?}", name, earlier->second, value));
    }
    if (saved.sizes.size() != state_.sizes.size()) refuse("it was another command's");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail<InputError>(
        "{} holds unfinished work, but {}; run it as before, or give --restart to drop it",
        partial_ ? partial_->draft().string() : "", cause);
  }

  const Work& work_;
  JobState state_;
  Fingerprint rows_hash_;
  std::optional<PartialOutput> partial_;
  std::optional<File> stream_;
  Clock::time_point saved_at_ = Clock::now();
  std::future<void> busy_;
};

JobProgress plus(JobProgress sum, const Progress& more) {
  sum.texts += more.texts;
  sum.tokens += more.tokens;
  sum.truncated += more.truncated;
  return sum;
}

}  // namespace

FileJob::FileJob(Table input, fs::path output, JobOptions options)
    : input_(std::move(input)), output_(std::move(output)), options_(std::move(options)) {
  if (output_ != "-") check_replaceable(output_);
  refuse_to_overwrite(input_, output_, {});
  if (input_.rows || !is_streamed(input_.path)) survey_ = survey({});
}

FileJob::Survey FileJob::survey(const std::function<void(const Row&)>& check) const {
  Fingerprint hash;
  std::size_t rows = 0;
  for (RowReader reader(input_); const std::optional<Row> row = reader.next(); ++rows) {
    if (options_.check_interrupt && rows % kRowsACheck == 0) options_.check_interrupt();
    add_row(hash, *row);
    try {
      if (check) naming_input("text", rows, [&] { check(*row); });
    } catch (const ItemError& error) {
      fail_for_row(reader.name(), *row, error);
    }
  }
  return {rows, hash.hexadecimal()};
}

JobProgress FileJob::run(const Work& work) const {
  refuse_to_overwrite(input_, output_, work.suffixes);
  if (survey_ && work.check) survey(work.check);
  Writer writer(output_, work, survey_ ? survey_->hash : "");
  RowGroups groups(input_, work.one_group, options_.check_interrupt);
  const std::string name = groups.reader().name();
  JobProgress done = writer.resume(groups.reader(), options_);
  done.total = survey_ ? survey_->rows : 0;
  const auto report = [&](const JobProgress& progress) {
    if (options_.on_progress) options_.on_progress(progress);
  };

  try {
    report(done);
    for (std::vector<Row> rows; !(rows = groups.next()).empty();) {
      Progress last;
      Work::Writing writing;
      try {
        writing = work.compute(
            {rows, done.texts, [&](const Progress& now) { report(plus(done, last = now)); }});
      } catch (const ItemError& error) {
        fail_for_row(name, rows.at(error.index),
                     {error.noun, done.texts + error.index, error.cause});
      }
      last.texts = rows.size();
      done = plus(done, last);
      done.empty += std::ranges::count_if(
          rows, [](const Row& row) { return !row.texts.empty() && trimmed(row.texts[0]).empty(); });
      writer.start(std::move(rows), std::move(writing), done);
    }
    if (done.texts == 0) refuse_to_empty(output_, work, name);
    writer.finish(groups.reader().hash(), name);
  } catch (...) {
    writer.salvage();
    throw;
  }
  done.total = done.texts;
  done.remarks = groups.reader().remarks();
  report(done);
  return done;
}

}  // namespace mpnet

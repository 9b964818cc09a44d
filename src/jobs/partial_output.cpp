#include "jobs/partial_output.h"

#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 1;
constexpr const char* kPartial = ".partial";
constexpr const char* kState = ".partial.json";

fs::path with_suffix(fs::path path, std::string_view suffix) { return path += suffix; }

template <class State, class Visit>
void for_each_field(State& state, const Visit& visit) {
  visit("settings", state.settings);
  visit("input_hash", state.input_hash);
  visit("rows_hash", state.rows_hash);
  visit("rows", state.progress.texts);
  visit("tokens", state.progress.tokens);
  visit("truncated", state.progress.truncated);
  visit("empty", state.progress.empty);
  visit("sizes", state.sizes);
}

}  // namespace

std::vector<fs::path> PartialOutput::names_for(const fs::path& output,
                                               std::span<const std::string> suffixes) {
  const fs::path target = resolve_output(output);
  std::vector<fs::path> names{target, with_suffix(target, kPartial), with_suffix(target, kState)};
  for (const std::string& suffix : suffixes) {
    names.push_back(with_suffix(target, suffix));
    names.push_back(with_suffix(names.back(), kPartial));
  }
  return names;
}

PartialOutput::PartialOutput(const fs::path& output, std::span<const std::string> suffixes)
    : targets_{resolve_output(output)} {
  for (const std::string& suffix : suffixes) targets_.push_back(with_suffix(target(), suffix));
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    const File& file = files_.emplace_back(draft(i), "abe", targets_[i].string());
    if (i == 0) file.claim(draft());
    file.inherit_permissions(target());
    file.stop_buffering();  // Nothing may be written late, on closing.
  }
}

PartialOutput::~PartialOutput() {
  std::error_code ignored;
  const bool saved = fs::exists(state_path(), ignored);
  for (std::size_t i = files_.size(); i-- > 0 && !published_;) {
    if (!saved || fs::is_empty(draft(i), ignored)) fs::remove(draft(i), ignored);
  }
}

fs::path PartialOutput::draft(std::size_t i) const { return with_suffix(targets_[i], kPartial); }
fs::path PartialOutput::state_path() const { return with_suffix(target(), kState); }

std::optional<JobState> PartialOutput::saved_state() const {
  std::error_code unreadable;
  if (!fs::exists(state_path(), unreadable)) return std::nullopt;
  JobState state;
  try {
    const auto file = nlohmann::json::parse(File(state_path(), "rbe").read_all());
    if (file.at("format") != kFormat)
      fail<InputError>("{} is from a later version of mpnet", state_path().string());
    for_each_field(state, [&](const char* name, auto& value) { file.at(name).get_to(value); });
  } catch (const nlohmann::json::exception&) {
    fail<InputError>("{} is damaged; give --restart to begin again", state_path().string());
  }
  // The drafts have been deleted, or a run was killed as it gave them their names.
  for (std::size_t i = 0; i < std::min(files_.size(), state.sizes.size()); ++i) {
    if (fs::file_size(draft(i), unreadable) < state.sizes[i]) return std::nullopt;
  }
  return state;
}

void PartialOutput::start_at(std::span<const std::size_t> sizes) {
  for (std::size_t i = 0; i < files_.size(); ++i) {
    files_[i].truncate(sizes[i]);
  }
}

void PartialOutput::forget() {
  if (unlink(state_path().c_str()) != 0 && errno != ENOENT) files_[0].fail_to("write");
}

void PartialOutput::append(std::span<const std::string> bytes, JobState& state) {
  for (std::size_t i = 0; i < files_.size(); ++i) files_[i].write(bytes[i]);
  for (std::size_t i = 0; i < files_.size(); ++i) state.sizes[i] += bytes[i].size();
}

// The system reports a lost write only once, so a second attempt would prove nothing.
void PartialOutput::sync() {
  if (std::exchange(unsound_, true)) fail<FileError>("a write to {} was lost", draft().string());
  for (File& file : files_) file.sync();
  unsound_ = false;
}

void PartialOutput::save(const JobState& state) {
  start_at(state.sizes);  // On a full disk, that may free what the state needs.
  sync();
  nlohmann::ordered_json file{{"format", kFormat}};
  for_each_field(state, [&](const char* name, const auto& value) { file[name] = value; });
  const std::string text = file.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  replace_file(state_path(), [&](File& out) { out.write(text + '\n'); });
}

// All is on the disk before anything is renamed. The other outputs, which are small, are copied, so
// that every draft is there until the last step.
void PartialOutput::publish(const Work::Ending& ending) {
  File start(draft(), "r+be", target().string());
  start.write(ending.header);
  start.flush();
  sync();
  const auto add = [&](const fs::path& path, std::string_view text) {
    replace_file(path, [&](File& file) {
      file.inherit_permissions(target());
      file.write(text);
    });
  };
  replace_together([&] {
    for (std::size_t i = 1; i < files_.size(); ++i) add(targets_[i], MappedFile(draft(i)).text());
    for (const auto& [suffix, text] : ending.notes) add(with_suffix(target(), suffix), text);
  });
  if (std::rename(draft().c_str(), target().c_str()) != 0) start.fail_to("write");
  published_ = true;
  forget();
  for (std::size_t i = 1; i < files_.size(); ++i) unlink(draft(i).c_str());
}

}  // namespace mpnet

#include "train/output_folder.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/safetensors.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;
using Object = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr const char* kWork = "training.partial";
constexpr const char* kState = "state.json";
constexpr const char* kTeacher = "teacher";
constexpr const char* kEarlier = "training.earlier";
constexpr const char* kRecords[] = {"training_log.jsonl", "training_curves.svg"};

// What we or another library would take for a part of the model. Without the first, none loads it.
constexpr const char* kModelFiles[] = {"config.json",
                                       "model.safetensors",
                                       "model.safetensors.index.json",
                                       "pytorch_model.bin",
                                       "pytorch_model.bin.index.json",
                                       "model_state.pdparams",
                                       "model_state.pdparams.index.json",
                                       "modules.json",
                                       "sentence_bert_config.json",
                                       "config_sentence_transformers.json",
                                       "1_Pooling",
                                       "2_Dense",
                                       "2_Normalize",
                                       "onnx",
                                       "openvino",
                                       "model_head.pkl",
                                       "config_setfit.json",
                                       "tokenizer.json",
                                       "tokenizer_config.json",
                                       "special_tokens_map.json",
                                       "added_tokens.json"};

// This may as well be a user's data. Beside tokenizer.json it is not read, so it is never removed.
constexpr const char* kVocabulary = "vocab.txt";

bool is_there(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

std::vector<std::string> names_in(const fs::path& folder) {
  return on_disk([&] {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder))
      names.push_back(entry.path().filename());
    return names;
  });
}

void refuse_model(const fs::path& folder) {
  const auto refuse = [&](const char* name) {
    if (!is_there(folder / name)) return;
    fail<FileError>("{} already holds a model's {}; choose another folder, or give --overwrite",
                    folder.string(), name);
  };
  std::ranges::for_each(kModelFiles, refuse);
  refuse(kVocabulary);
}

// A model keeps its log and chart for as long as it stays. Once their subfolder is there, even
// empty, any others are those of a run that did not replace it.
void set_records_aside(const fs::path& folder) {
  if (!is_there(folder / kModelFiles[0]) || is_there(folder / kEarlier)) return;
  const fs::path draft = (folder / kEarlier) += ".partial";
  make_folder(draft);
  on_disk([&] {
    for (const char* name : kRecords) {
      if (is_there(folder / name)) fs::rename(folder / name, draft / name);
    }
    fs::rename(draft, folder / kEarlier);
  });
}

File locked(const fs::path& folder) {
  make_folder(folder);
  File file(folder, "rbe");
  if (file.try_lock()) return file;
  fail<FileError>("another run is training into {}", folder.string());
}

void write_state(const fs::path& work, Object state) {
  state["format"] = kFormat;
  const std::string text = state.dump(2, ' ', false, Object::error_handler_t::replace) + '\n';
  replace_file(work / kState, [&](File& file) { file.write(text); });
}

template <class State, class Visit>
void for_each_plain_field(State& state, const Visit& visit) {
  visit("settings", state.settings);
  visit("step", state.step);
  visit("evaluated_step", state.evaluated_step);
  visit("log_size", state.log_size);
  visit("diverged", state.diverged);
}

Object to_json(const RunState& state) {
  Object file;
  for_each_plain_field(state, [&](const char* name, const auto& value) { file[name] = value; });
  if (!state.best || !state.best->evaluation) return file;
  Object& best = file["best"] = {{"step", state.best->step},
                                 {"epoch", state.best->epoch},
                                 {"examples", state.best->evaluation->examples}};
  for (const auto& [name, value] : state.best->evaluation->metrics) best["metrics"][name] = value;
  return file;
}

RunState from_json(const Object& file) {
  RunState state;
  for_each_plain_field(state, [&](const char* name, auto& value) { file.at(name).get_to(value); });
  if (!file.contains("best")) return state;
  const Object& best = file["best"];
  Evaluation evaluation{best.at("examples")};
  for (const auto& metric : best.at("metrics").items()) {
    evaluation.metrics.emplace_back(metric.key(),
                                    metric.value().is_null() ? NAN : metric.value().get<double>());
  }
  state.best = {best.at("step"), best.at("epoch"), std::move(evaluation)};
  return state;
}

}  // namespace

void OutputFolder::check(const fs::path& folder, bool overwrite) {
  std::error_code absent;
  if (folder.empty() || (fs::exists(folder, absent) && !fs::is_directory(folder, absent)))
    fail<FileError>("'{}' is not a folder", folder.string());
  if (!overwrite && !is_there(folder / kWork / kState)) refuse_model(folder);
}

OutputFolder::OutputFolder(fs::path folder, bool overwrite, bool restart)
    : folder_(std::move(folder)), work_(folder_ / kWork), lock_(locked(folder_)) {
  const std::string path = (work_ / kState).string();
  try {
    if (!restart && is_there(path)) {
      const auto file = Object::parse(File(path, "rbe").read_all());
      if (file.at("format") != kFormat)
        fail<InputError>("{} is from a later version of mpnet", path);
      if (file.contains("publishing")) {
        complete_publishing(file.at("step"), file["publishing"]);
      } else {
        saved_ = from_json(file);
      }
    }
  } catch (const Object::exception&) {
    fail<InputError>("{} is damaged; give --restart to begin again", path);
  }
  if (!overwrite) refuse_model(folder_);
  if (!is_there(path)) set_records_aside(folder_);
  if (!saved_) on_disk([&] { return fs::remove(path); });
  make_folder(work_);
  sweep();
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  if (!is_there(work_ / kState) && !is_there(work_ / kTeacher)) fs::remove_all(work_, ignored);
}

fs::path OutputFolder::tensors_at(std::size_t step) const {
  return work_ / fmt::format("tensors-{}.safetensors", step);
}

File OutputFolder::teacher_outputs(const std::string& identity) const {
  const fs::path path = work_ / kTeacher / (identity + ".f32");
  if (!is_there(path)) on_disk([&] { return fs::remove_all(path.parent_path()); });
  make_folder(path.parent_path());
  return {path, "a+be"};
}

fs::path OutputFolder::model_at(std::size_t step) const {
  return work_ / fmt::format("model-{}", step);
}

Weights OutputFolder::saved_tensors() const {
  const fs::path path = tensors_at(saved_.value_or(RunState{}).step);
  return {path.string(), read_safetensors(path)};
}

// The tensors go under a new name, so the old state stays whole until the new one replaces it.
void OutputFolder::save(const RunState& state, const Weights& tensors) {
  if (!saved_ || saved_->step != state.step)
    replace_file(tensors_at(state.step), [&](File& file) { write_safetensors(tensors, file); });
  write_state(work_, to_json(state));
  saved_ = state;
  sweep();
}

void OutputFolder::mark_diverged() {
  if (!saved_) return;
  saved_->diverged = true;
  write_state(work_, to_json(*saved_));
}

void OutputFolder::sweep(std::optional<std::size_t> kept_model) const {
  std::vector<fs::path> needed{work_ / kState, work_ / kTeacher};
  if (kept_model) needed.push_back(model_at(*kept_model));
  if (saved_) needed.push_back(tensors_at(saved_->step));
  if (saved_ && saved_->best) needed.push_back(model_at(saved_->best->step));
  for (const std::string& name : names_in(work_)) {
    if (!std::ranges::contains(needed, work_ / name))
      on_disk([&] { return fs::remove_all(work_ / name); });
  }
}

void OutputFolder::publish(std::size_t step) {
  const std::vector<std::string> names = names_in(model_at(step));
  write_state(work_, {{"step", step}, {"publishing", names}});
  saved_.reset();
  complete_publishing(step, names);
}

// It can be repeated from any point. Until its last move the folder has no configuration, so no
// mixture of two models can be loaded.
void OutputFolder::complete_publishing(std::size_t step, const std::vector<std::string>& names) {
  const fs::path model = model_at(step);
  const std::string last = kModelFiles[0];
  on_disk([&] {
    if (is_there(model / last)) {
      for (const char* name : kModelFiles) {
        if (name == last || !std::ranges::contains(names, name)) fs::remove_all(folder_ / name);
      }
      for (const std::string& name : names_in(model)) {
        if (name == last) continue;
        fs::remove_all(folder_ / name);
        fs::rename(model / name, folder_ / name);
      }
      fs::rename(model / last, folder_ / last);
    }
    fs::remove_all(folder_ / kEarlier);
    fs::remove_all(work_);
  });
}

}  // namespace mpnet

#include "runtime/loading.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.h"
#include "io/pickled_weights.h"
#include "io/safetensors.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

constexpr Names<decltype(WeightFiles::read_file), 3> kFormats{
    {{"model.safetensors", read_safetensors},
     {"pytorch_model.bin", read_torch_weights},
     {"model_state.pdparams", read_paddle_weights}}};

std::vector<fs::path> find_shards(ModelFiles& files, const fs::path& folder,
                                  const fs::path& index) {
  const Json map = Json::read(index)["weight_map"];
  std::set<std::string> names;
  for (const Json& name : map.items()) names.insert(name.as<std::string>());
  if (names.empty()) map.reject("an object that gives each tensor's file");
  std::vector<fs::path> shards;
  shards.reserve(names.size());
  for (const std::string& name : names) shards.push_back(files.require(folder / name));
  return shards;
}

}  // namespace

Weights WeightFiles::read() const {
  StoredTensors tensors;
  for (const fs::path& part : parts) {
    StoredTensors more = read_file(part);
    tensors.merge(more);
    if (!more.empty()) fail<ModelError>("{} is in another shard too", more.begin()->second.origin);
  }
  return {named.string(), std::move(tensors)};
}

fs::path find_encoder_folder(ModelFiles& files) {
  if (files.find("config.json")) return {};
  const std::vector<Json> modules = Json::read_if_any(files.find("modules.json")).items();
  return modules.empty() ? "" : modules.front()["path"].value_or<std::string>("");
}

WeightFiles find_weights(ModelFiles& files, const fs::path& folder) {
  // A format that is at hand beats a better one that would have to be downloaded.
  for (const bool at_hand : {true, false}) {
    const auto find = [&](const fs::path& name) {
      return at_hand && !files.holds(name) ? std::nullopt : files.find(name);
    };
    for (const auto& [name, read] : kFormats) {
      if (const auto path = find(folder / name)) return {read, *path, {*path}};
      if (const auto index = find(folder / fmt::format("{}.index.json", name))) {
        return {read, *index, find_shards(files, folder, *index)};
      }
    }
  }
  fail<ModelError>(
      "{} has no {}, nor pytorch_model.bin, model_state.pdparams or an index of shards",
      files.name(), (folder / kFormats[0].first).string());
}

Json find_config(ModelFiles& files, const fs::path& folder) {
  return Json::read(files.require(folder / "config.json"));
}

CheckpointFiles find_checkpoint(ModelFiles& files, const fs::path& folder) {
  const Json config = find_config(files, folder);
  read_config(config);
  return {config, find_weights(files, folder)};
}

std::size_t choose_max_length(const MPNetConfig& config, std::optional<std::size_t> given,
                              std::optional<double> published) {
  const std::size_t longest = longest_sequence(config);
  const auto usual = std::clamp(published.value_or(HUGE_VAL), 0.0, static_cast<double>(longest));
  const std::size_t length = given.value_or(static_cast<std::size_t>(usual));
  if (length < 2 || length > longest) {
    fail<InputError>(
        "a maximum length of {} is outside what this model takes: give a --max-length from 2 to {}",
        length, longest);
  }
  return length;
}

TokenizerSpec load_tokenizer_spec(ModelFiles& files, const fs::path& folder) {
  auto spec =
      read_tokenizer_spec([&](const std::string& name) { return files.find(folder / name); });
  if (!spec) fail<ModelError>("{} has neither tokenizer.json nor vocab.txt", files.name());
  // PaddleNLP saves only vocab.txt, and nothing but the model's configuration shows who wrote it.
  spec->split_symbols = spec->files.contains("vocab.txt") && files.holds(folder / "config.json") &&
                        says_paddle(find_config(files, folder));
  return std::move(*spec);
}

}  // namespace mpnet

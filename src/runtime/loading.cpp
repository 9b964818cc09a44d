#include "runtime/loading.h"

#include "base/fail.h"

namespace mpnet {

std::unique_ptr<ModelFiles> open_model(std::string_view model, const Settings& settings,
                                       Freshness freshness) {
  return open_model(model, settings, hub::make_curl_transport(), freshness);
}

std::filesystem::path find_weights(ModelFiles& files, const std::filesystem::path& folder) {
  const std::string name = folder / "model.safetensors";
  if (const auto path = files.find(name)) return *path;
  fail<ModelError>("{} has no {}, the only format of weights that this version reads", files.name(),
                   name);
}

TokenizerSpec load_tokenizer_spec(ModelFiles& files, const std::filesystem::path& folder) {
  auto spec =
      read_tokenizer_spec([&](const std::string& name) { return files.find(folder / name); });
  if (!spec) fail<ModelError>("{} has neither tokenizer.json nor vocab.txt", files.name());
  return std::move(*spec);
}

}  // namespace mpnet

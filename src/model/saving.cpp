#include "model/saving.h"

#include "base/fail.h"
#include "io/safetensors.h"
#include "model/parameters.h"

namespace mpnet {

void require_same_in_transformers(const MPNetConfig& config, Head head) {
  if (!config.follows_paddlenlp) return;
  if (config.pad_token_id != 1) {
    fail<ModelError>(
        "this PaddleNLP model cannot be saved for transformers, which would ignore its "
        "'pad_token_id' of {}",
        config.pad_token_id);
  }
  if (head == Head::masked_lm && activation_of(config) != Activation::gelu) {
    fail<ModelError>(
        "this PaddleNLP model cannot be saved for transformers, whose masked LM head would use "
        "gelu rather than {}",
        config.hidden_act);
  }
}

std::string saved_name(const MPNetConfig& config, Head head, const std::string& name) {
  if (head <= Head::pooler || belongs_to_head(name)) return name;
  return std::string(family_of(config).body) + name;
}

Weights saved_weights(const MPNetConfig& config, Head head, const StoredTensors& tensors) {
  StoredTensors renamed;
  for (const auto& [name, tensor] : tensors)
    renamed.emplace(saved_name(config, head, name), tensor);
  return {"the model", std::move(renamed)};
}

void save_checkpoint(MPNetConfig config, Head head, const StoredTensors& tensors,
                     const std::filesystem::path& folder) {
  require_same_in_transformers(config, head);
  config.architectures = {class_name(config, head)};
  if (head == Head::answer && config.num_labels != 2) {  // transformers sizes this head by it.
    config.num_labels = 2;
    config.id2label.clear();
  }
  const std::string json = config.to_json();
  make_folder(folder);
  // A link here leads into a cache of models, whose files must stay as they were downloaded.
  replace_file(
      folder / "model.safetensors",
      [&](File& file) { write_safetensors(saved_weights(config, head, tensors), file); },
      Links::replace);
  replace_file(folder / "config.json", [&](File& file) { file.write(json); }, Links::replace);
}

}  // namespace mpnet

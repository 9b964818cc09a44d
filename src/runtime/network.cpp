#include "runtime/network.h"

#include "base/fail.h"
#include "io/safetensors.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

Head require_head(const Checkpoint& checkpoint, Head head) {
  if (checkpoint.has(head)) return head;
  const Head present = checkpoint.best_head();
  fail<ModelError>(
      "{} has no head for {}: {}", checkpoint.weights.source(), class_name(checkpoint.config, head),
      present <= Head::pooler
          ? "it is a bare encoder, and a head that was never trained would give random answers"
          : "its head is that of " + class_name(checkpoint.config, present));
}

}  // namespace

bool belongs_to_head(std::string_view name) {
  return name.starts_with("lm_head.") || name.starts_with("classifier.") ||
         name.starts_with("qa_outputs.");
}

Initialization initialization(const MPNetConfig& config, std::uint64_t seed) {
  return {seed, config.initializer_range, static_cast<std::size_t>(padding_id(config))};
}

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
                     const fs::path& folder) {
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
  replace_file(
      folder / "config.json", [&](File& file) { file.write(json); }, Links::replace);
}

Network::Network(Engine engine, Checkpoint checkpoint, Head head, std::optional<std::uint64_t> seed)
    : engine_(std::move(engine)),
      head_(seed ? head : require_head(checkpoint, head)),
      drops_a_head_(head <= Head::pooler && checkpoint.best_head() > Head::pooler),
      config_(std::move(checkpoint.config)),
      parameters_(std::move(checkpoint.weights),
                  seed ? std::optional(initialization(config_, *seed)) : std::nullopt),
      encoder_(
          config_, parameters_, engine_.ops(),
          [&](std::size_t i) { return engine_.arithmetic_of_layer(i, config_.num_hidden_layers); },
          engine_.pool()),
      head_layers_(head_, config_, parameters_, engine_.ops(), engine_.arithmetic_of_logits()) {}

void Network::save(const fs::path& folder) const {
  if (std::error_code absent;
      drops_a_head_ &&
      fs::equivalent(fs::path(parameters_.stored().source()).parent_path(), folder, absent)) {
    fail<FileError>(
        "saving the encoder alone into {} would destroy the head there; choose another folder",
        folder.string());
  }
  save_checkpoint(config_, head_, parameters_.used(), folder);
}

Tensor Network::to_host(const Tensor& x) const {
  Tensor host = Tensor::temporary(x.rows(), x.columns());
  engine_.ops().download(x, {host.row(0), host.size()});
  if (!host.all_finite()) {
    fail<NumericError>("a result holds a NaN or an infinity, because {}",
                       engine_.cause_of_overflow());
  }
  return host;
}

}  // namespace mpnet

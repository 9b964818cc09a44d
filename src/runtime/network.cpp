#include "runtime/network.h"

#include "base/fail.h"
#include "model/saving.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

Head require_head(const Checkpoint& checkpoint, Head head) {
  if (checkpoint.has(head)) return head;
  const Head present = checkpoint.best_head();
  fail<ModelError>(
      "{} has no head for {}: {}", checkpoint.weights.source(), class_name(checkpoint.config, head),
      present <= Head::pooler ? "it is a bare encoder, and a head that was never trained would "
                                "give random answers. Name "
                                "a fine-tuned model, or make one with 'mpnet train'"
                              : "its head is that of " + class_name(checkpoint.config, present));
}

}  // namespace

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

Weights Network::weights() const { return saved_weights(config_, head_, parameters_.used()); }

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

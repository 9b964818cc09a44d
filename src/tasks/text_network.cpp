#include "tasks/text_network.h"

#include "base/fail.h"

namespace mpnet {

void require_truncation_allowed(Overflow overflow, std::size_t max_length) {
  if (overflow != Overflow::error) return;
  fail<InputError>("it is too long for the limit of {} tokens, and overflow is set to error",
                   max_length);
}

void require_vectors_for(const Tokenizer& tokenizer, const MPNetConfig& config) {
  if (tokenizer.id_count() <= config.vocab_size) return;
  fail<ModelError>("the tokenizer has {} tokens, but the model has vectors for only {}",
                   tokenizer.id_count(), config.vocab_size);
}

std::shared_ptr<const TextNetwork> TextNetwork::load(std::string_view model,
                                                     const Settings& settings, Head head) {
  Engine engine(settings, use_by_task(head));  // First, so that a wrong setting costs no download.
  return load(std::move(engine), *open_model(model, settings), settings, head);
}

std::shared_ptr<const TextNetwork> TextNetwork::load(Engine engine, ModelFiles& files,
                                                     const Settings& settings, Head head) {
  if (settings.overflow == Overflow::mean)
    fail<InputError>("overflow 'mean' averages embeddings; this task takes 'truncate' or 'error'");
  const std::filesystem::path folder = find_encoder_folder(files);
  choose_max_length(read_config(find_config(files, folder)), settings.max_length, std::nullopt);
  TokenizerSpec spec = load_tokenizer_spec(files, folder);
  Checkpoint checkpoint = find_checkpoint(files, folder).read();
  return std::make_shared<TextNetwork>(std::move(engine), std::move(checkpoint), head,
                                       std::move(spec), settings, files.source());
}

TextNetwork::TextNetwork(Engine engine, Checkpoint checkpoint, Head head, TokenizerSpec spec,
                         const Settings& settings, LazySource source)
    : tokenizer(std::move(spec)),
      network(std::move(engine), std::move(checkpoint), head),
      max_length(choose_max_length(network.config(), settings.max_length,
                                   tokenizer.spec().model_max_length)),
      settings(settings),
      source(std::move(source)) {
  require_vectors_for(tokenizer, network.config());
}

}  // namespace mpnet

#include "tasks/text_network.h"

#include "base/fail.h"

namespace mpnet {

std::shared_ptr<const TextNetwork> TextNetwork::load(std::string_view model,
                                                     const Settings& settings, Head head) {
  Engine engine(settings, use_by_task(head));  // First, so that a wrong setting costs no download.
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  const std::filesystem::path folder = find_encoder_folder(*files);
  choose_max_length(read_config(find_config(*files, folder)), settings.max_length, std::nullopt);
  TokenizerSpec spec = load_tokenizer_spec(*files, folder);
  return std::make_shared<TextNetwork>(std::move(engine), find_checkpoint(*files, folder), head,
                                       std::move(spec), settings.max_length);
}

TextNetwork::TextNetwork(Engine engine, const CheckpointFiles& checkpoint, Head head,
                         TokenizerSpec spec, std::optional<std::size_t> length)
    : tokenizer(std::move(spec)),
      network(std::move(engine), checkpoint.read(), head),
      max_length(choose_max_length(network.config(), length, tokenizer.spec().model_max_length)) {
  if (tokenizer.id_count() > network.config().vocab_size) {
    fail<ModelError>("the tokenizer has {} tokens, but the model has vectors for only {}",
                     tokenizer.id_count(), network.config().vocab_size);
  }
}

}  // namespace mpnet

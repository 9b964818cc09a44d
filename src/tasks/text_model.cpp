#include "mpnet/text_model.h"

#include "tasks/text_network.h"

namespace mpnet {

TextModel::TextModel(std::shared_ptr<const TextNetwork> network)
    : network_(std::move(network)), max_length_(network_->max_length) {
  source_ = network_->source;
}

MPNetTokenizer TextModel::tokenizer() const {
  return {{network_, &network_->tokenizer}, network_->settings};
}

Overflow TextModel::overflow() const { return network_->settings.overflow; }

std::size_t TextModel::hidden_size() const { return network_->network.config().hidden_size; }

std::size_t TextModel::threads() const { return network_->network.engine().pool().size(); }

ComputeType TextModel::compute_type() const { return network_->network.engine().compute_type(); }

std::string_view TextModel::instruction_set() const {
  return network_->network.engine().instruction_set();
}

std::size_t TextModel::batch_tokens() const {
  const Engine& engine = network_->network.engine();
  return std::min(engine.token_budget(), SIZE_MAX / engine.lanes()) * engine.lanes();
}

}  // namespace mpnet

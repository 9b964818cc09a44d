#include "text/tokenizer.h"

#include "runtime/loading.h"
#include "tasks/embedding_recipe.h"

namespace mpnet {

MPNetTokenizer::MPNetTokenizer(std::shared_ptr<const Tokenizer> tokenizer)
    : tokenizer_(std::move(tokenizer)) {}

MPNetTokenizer MPNetTokenizer::from_pretrained(std::string_view model, const Settings& settings) {
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  const std::filesystem::path folder = EmbeddingRecipe::find_encoder_folder(*files);
  return MPNetTokenizer(std::make_shared<Tokenizer>(load_tokenizer_spec(*files, folder)));
}

Encoding MPNetTokenizer::encode(std::string_view text, const TokenizeOptions& options) const {
  return tokenizer_->encode(text, options);
}

std::string_view MPNetTokenizer::id_to_token(std::int32_t id) const {
  return tokenizer_->token(id);
}

}  // namespace mpnet

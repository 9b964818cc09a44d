#include "mpnet/text_embedding.h"

#include <algorithm>

#include "base/fail.h"
#include "runtime/loading.h"
#include "tasks/embedding_call.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

// The small files come first, so that a model we cannot run is refused before its weights download.
struct EmbeddingFiles {
  EmbeddingFiles(ModelFiles& files, const Settings& settings)
      : recipe(EmbeddingRecipe::read(files, settings)) {
    const MPNetConfig config = read_config(find_config(files, recipe.encoder_folder));
    tokenizer = load_tokenizer_spec(files, recipe.encoder_folder);
    tokenizer.normalizer.lowercase |= recipe.lowercase;
    // sentence-transformers caps a length at the table's rows, and saves that, though two of the
    // rows can never be used.
    max_length = recipe.max_length;
    if (max_length && *max_length <= config.max_position_embeddings)
      max_length = std::min(*max_length, longest_sequence(config));
    if (settings.max_length) {
      max_length = settings.max_length;
      recipe.query_length = recipe.document_length = std::nullopt;
    }
    for (const auto& length : {max_length, recipe.query_length, recipe.document_length}) {
      choose_max_length(config, length, std::nullopt);
    }
    checkpoint = find_checkpoint(files, recipe.encoder_folder);
  }

  EmbeddingRecipe recipe;
  TokenizerSpec tokenizer;
  std::optional<std::size_t> max_length;
  CheckpointFiles checkpoint;
};

}  // namespace

class TextEmbedding::Model {
 public:
  Model(Engine engine, EmbeddingFiles files, const Settings& settings)
      : recipe(std::move(files.recipe)),
        prompt(settings.prompt),
        text(std::move(engine), files.checkpoint, Head::none, std::move(files.tokenizer),
             files.max_length),
        head(recipe, text.network.config().hidden_size, text.network.engine().ops()) {}

  Matrix embed(const Texts& texts, const EmbedOptions& options,
               const std::optional<std::string>& usual_prompt_name,
               std::optional<std::size_t> length) const {
    return embed_texts({text, head, prompt_for(options, usual_prompt_name), recipe.pool_prompt,
                        length.value_or(text.max_length), options.on_progress},
                       texts);
  }

  const EmbeddingRecipe recipe;
  const std::optional<std::string> prompt;
  const TextNetwork text;
  const EmbeddingHead head;

 private:
  std::string prompt_for(const EmbedOptions& options,
                         const std::optional<std::string>& usual_name) const {
    if (options.prompt) return *options.prompt;
    if (prompt && !options.prompt_name) return *prompt;
    const auto& name = options.prompt_name ? options.prompt_name : usual_name;
    if (!name) return "";
    if (const auto found = recipe.prompts.find(*name); found != recipe.prompts.end())
      return found->second;
    std::string known;
    for (const auto& entry : recipe.prompts)
      known.append(known.empty() ? "" : ", ").append(entry.first);
    fail<InputError>("the model has no prompt named '{}'; it has: {}", *name, known);
  }
};

TextEmbedding::TextEmbedding(std::string_view model, const Settings& settings) {
  Engine engine(settings, Use::embeddings);  // First, so that a wrong setting costs no download.
  model_ = std::make_shared<Model>(
      std::move(engine), EmbeddingFiles(*open_model(model, settings), settings), settings);
}

Matrix TextEmbedding::embed(const Texts& texts, const EmbedOptions& options) const {
  return model_->embed(texts, options, model_->recipe.default_prompt_name, std::nullopt);
}

Matrix TextEmbedding::query_embed(const Texts& texts, const EmbedOptions& options) const {
  return model_->embed(texts, options, "query", model_->recipe.query_length);
}

// sentence-transformers documents a fall-back on "passage" and "corpus", but never takes it: it
// gives every model an empty "document" prompt.
Matrix TextEmbedding::passage_embed(const Texts& texts, const EmbedOptions& options) const {
  return model_->embed(texts, options, "document", model_->recipe.document_length);
}

Matrix TextEmbedding::similarity(const Matrix& a, const Matrix& b) const {
  return mpnet::similarity(model_->recipe.similarity, a, b);
}

std::size_t TextEmbedding::token_count(std::string_view text) const {
  return model_->text.tokenizer.split(text, OffsetUnit::none, false).size() +
         special_token_count(false);
}

std::size_t TextEmbedding::dimension() const { return model_->head.dimension(); }
std::size_t TextEmbedding::max_length() const { return model_->text.max_length; }
std::size_t TextEmbedding::threads() const { return model_->text.network.engine().pool().size(); }
ComputeType TextEmbedding::compute_type() const {
  return model_->text.network.engine().compute_type();
}
std::string_view TextEmbedding::instruction_set() const {
  return model_->text.network.engine().instruction_set();
}

}  // namespace mpnet

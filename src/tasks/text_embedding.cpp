#include "mpnet/text_embedding.h"

#include <algorithm>

#include "base/fail.h"
#include "runtime/loading.h"
#include "tasks/embedding_call.h"

namespace mpnet {
namespace {

void check_length(std::size_t length, const EncoderConfig& config) {
  if (length < Tokenizer::kSpecialTokens || length > config.longest_sequence()) {
    fail<InputError>(
        "a maximum length of {} is outside what this model takes: give a --max-length from 2 to {}",
        length, config.longest_sequence());
  }
}

// The small files come first, so that a model we cannot run is refused before its weights download.
struct Checkpoint {
  Checkpoint(ModelFiles& files, const Settings& settings)
      : recipe(EmbeddingRecipe::read(files, settings)),
        config(EncoderConfig::read(files.require(recipe.encoder_folder / "config.json"))),
        tokenizer(load_tokenizer_spec(files, recipe.encoder_folder)),
        max_length(settings.max_length ? *settings.max_length : published_length()) {
    tokenizer.normalizer.lowercase |= recipe.lowercase;
    if (settings.max_length) recipe.query_length = recipe.document_length = std::nullopt;
    for (const auto& length :
         {std::optional(max_length), recipe.query_length, recipe.document_length}) {
      if (length) check_length(*length, config);
    }
    weights = find_weights(files, recipe.encoder_folder);
  }

  // sentence-transformers caps a length at the table's rows, and saves that, though two of the rows
  // can never be used.
  std::size_t published_length() const {
    const auto rows = static_cast<double>(config.positions);
    const std::size_t length = recipe.max_length.value_or(
        static_cast<std::size_t>(std::clamp(tokenizer.model_max_length.value_or(rows), 0.0, rows)));
    return length <= config.positions ? std::min(length, config.longest_sequence()) : length;
  }

  EmbeddingRecipe recipe;
  EncoderConfig config;
  TokenizerSpec tokenizer;
  std::size_t max_length;
  std::filesystem::path weights;
};

}  // namespace

class TextEmbedding::Model {
 public:
  Model(Engine started, Checkpoint checkpoint, const Settings& settings)
      : engine(std::move(started)),
        recipe(std::move(checkpoint.recipe)),
        max_length(checkpoint.max_length),
        prompt(settings.prompt),
        tokenizer(std::move(checkpoint.tokenizer)),
        encoder(
            checkpoint.config, Safetensors(checkpoint.weights), engine.ops(),
            [&](std::size_t i) { return engine.arithmetic_of_layer(i, checkpoint.config.layers); },
            engine.pool()),
        head(recipe, checkpoint.config.width, engine.ops()) {
    if (tokenizer.id_count() > checkpoint.config.vocabulary) {
      fail<ModelError>("the tokenizer has {} tokens, but the model has vectors for only {}",
                       tokenizer.id_count(), checkpoint.config.vocabulary);
    }
  }

  Matrix embed(const Texts& texts, const EmbedOptions& options,
               const std::optional<std::string>& usual_prompt_name,
               std::optional<std::size_t> length) const {
    return embed_texts({engine, tokenizer, encoder, head, prompt_for(options, usual_prompt_name),
                        recipe.pool_prompt, length.value_or(max_length), options.on_progress},
                       texts);
  }

  const Engine engine;
  const EmbeddingRecipe recipe;
  const std::size_t max_length;
  const std::optional<std::string> prompt;
  const Tokenizer tokenizer;
  const Encoder encoder;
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
  Engine engine(settings);  // First, so that a wrong setting costs no download.
  model_ = std::make_shared<Model>(std::move(engine),
                                   Checkpoint(*open_model(model, settings), settings), settings);
}

std::filesystem::path TextEmbedding::download(std::string_view model, const Settings& settings) {
  const std::unique_ptr<ModelFiles> files = open_model(model, settings, Freshness::newest);
  const Checkpoint checkpoint(*files, settings);
  files->keep();
  return files->folder();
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
  return model_->tokenizer.encode(text, {.offsets = OffsetUnit::none}).ids.size();
}

std::size_t TextEmbedding::dimension() const { return model_->head.dimension(); }
std::size_t TextEmbedding::max_length() const { return model_->max_length; }
std::size_t TextEmbedding::threads() const { return model_->engine.pool().size(); }
ComputeType TextEmbedding::compute_type() const { return model_->engine.compute_type(); }
std::string_view TextEmbedding::instruction_set() const { return model_->engine.instruction_set(); }

}  // namespace mpnet

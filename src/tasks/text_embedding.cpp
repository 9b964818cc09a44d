#include "mpnet/text_embedding.h"

#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "runtime/loading.h"
#include "tasks/embedding_call.h"
#include "tasks/embedding_chunks.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

Settings with_length(Settings settings, std::optional<std::size_t> max_length) {
  settings.max_length = max_length;
  return settings;
}

}  // namespace

class TextEmbedding::Model {
 public:
  Model(Engine engine, EmbeddingFiles files, const Settings& given)
      : recipe(std::move(files.recipe)),
        checkpoint(files.checkpoint.read()),
        text(std::move(engine), checkpoint, Head::none, std::move(files.tokenizer),
             with_length(given, recipe.max_length), files.source),
        settings(text.settings),
        head(recipe, text.network.config().hidden_size, text.network.engine().ops()) {}

  EmbeddingCall call(const EmbeddingConfig& config, const EmbedOptions& options) const {
    const std::optional<bool> normalize =
        options.normalize ? options.normalize : settings.normalize;
    return {.model = text,
            .head = head,
            .ending = head.ending(config.truncate_dim, normalize),
            .prompt = prompt_for(config, settings, options),
            .pool_prompt = recipe.pool_prompt,
            .max_length = recipe.length_for(options.role).value_or(config.max_length),
            .truncate_left = options.truncate_left,
            .add_special_tokens = options.add_special_tokens,
            .overflow = settings.overflow,
            .stride = settings.stride,
            .on_progress = options.on_progress};
  }

  // Pooling averages out the rounding that single tokens would show.
  const Network& network_for_tokens() const {
    if (settings.compute_type != ComputeType::automatic ||
        text.network.engine().compute_type() != ComputeType::int16) {
      return text.network;
    }
    std::call_once(precise_loaded_, [&] {
      precise_.emplace(Engine(settings, Use::tokens), checkpoint, Head::none);
    });
    return *precise_;  // NOLINT(bugprone-unchecked-optional-access)
  }

  const EmbeddingRecipe recipe;
  const Checkpoint checkpoint;
  const TextNetwork text;
  const Settings& settings;
  const EmbeddingHead head;

 private:
  mutable std::once_flag precise_loaded_;
  mutable std::optional<Network> precise_;
};

TextEmbedding::TextEmbedding(std::string_view model, const Settings& settings) {
  Engine engine(settings, Use::embeddings);  // First, so that a wrong setting costs no download.
  model_ = std::make_shared<Model>(
      std::move(engine), EmbeddingFiles(*open_model(model, settings), settings), settings);
  TextModel::operator=(TextModel({model_, &model_->text}));
  config_ = model_->recipe.config;
  config_.max_length = max_length_;
}

Matrix TextEmbedding::embed(const Texts& texts, const EmbedOptions& options) const {
  const EmbeddingCall call = model_->call(config_, options);
  return call.overflow == Overflow::mean ? embed_by_mean(call, texts) : embed_texts(call, texts);
}

Matrix TextEmbedding::query_embed(const Texts& texts, EmbedOptions options) const {
  options.role = TextRole::query;
  return embed(texts, options);
}

Matrix TextEmbedding::passage_embed(const Texts& texts, EmbedOptions options) const {
  options.role = TextRole::document;
  return embed(texts, options);
}

Chunks TextEmbedding::embed_chunks(const Texts& texts, const EmbedOptions& options) const {
  return mpnet::embed_chunks(model_->call(config_, options), texts);
}

std::vector<Matrix> TextEmbedding::embed_tokens(const Texts& texts,
                                                const EmbedOptions& options) const {
  if (options.normalize == true || overflow() == Overflow::mean)
    fail<InputError>("tokens' vectors can be neither normalized nor averaged over chunks");
  return mpnet::embed_tokens(model_->call(config_, options), model_->network_for_tokens(), texts);
}

Matrix TextEmbedding::similarity(MatrixView a, MatrixView b) const {
  return mpnet::similarity(a, b, config_.similarity, model_->settings);
}

std::vector<std::vector<Scored>> TextEmbedding::search(MatrixView queries, MatrixView corpus,
                                                       std::size_t count) const {
  return mpnet::search(queries, corpus, count, config_.similarity, model_->settings);
}

std::size_t TextEmbedding::token_count(std::string_view text) const {
  return model_->text.tokenizer.split(text, OffsetUnit::none, false).size() +
         special_token_count(false);
}

InputSize TextEmbedding::measure(std::string_view text, const EmbedOptions& options) const {
  const EmbeddingCall call = model_->call(config_, options);
  const Encoding encoding = call.encode(text);
  if (encoding.truncated && call.overflow == Overflow::mean)
    return {.tokens = tokens_in_chunks(call, text)};
  call.require_usable(encoding);
  return {.tokens = encoding.ids.size(), .truncated = encoding.truncated};
}

std::map<std::string, std::string> TextEmbedding::describe(const EmbedOptions& options) const {
  const EmbeddingCall call = model_->call(config_, options);
  const ModelSource source = model_->text.source.get();
  std::string pooling;
  for (const Pooling mode : model_->recipe.pooling)
    pooling.append(pooling.empty() ? "" : ",").append(to_string(mode));
  return {{"model", source.name},
          {"revision", source.revision},
          {"compute_type", std::string(to_string(compute_type()))},
          {"max_length", std::to_string(call.max_length)},
          {"overflow", std::string(to_string(call.overflow))},
          {"stride", call.stride ? std::to_string(*call.stride) : "default"},
          {"prompt", call.prompt},
          {"pooling", pooling},
          {"dimension", std::to_string(call.ending.dimension)},
          {"normalize", call.ending.unit_length ? "yes"
                        : call.ending.last_module && model_->recipe.ends_normalized()
                            ? "before truncating"
                            : "no"},
          {"similarity", std::string(to_string(config_.similarity))}};
}

TextEmbedding TextEmbedding::with(EmbeddingConfig config) const {
  choose_max_length(model_->checkpoint.config, config.max_length, std::nullopt);
  if (config.truncate_dim == 0) fail<InputError>("truncate_dim is 0, but must be at least 1");
  prompt_for(config, {}, {});
  TextEmbedding changed = *this;
  changed.max_length_ = config.max_length;
  changed.config_ = std::move(config);
  return changed;
}

void TextEmbedding::save_pretrained(const std::filesystem::path& folder) const {
  const Model& model = *model_;
  if (model.settings.prompt || overflow() == Overflow::mean ||
      (model.settings.normalize == true && dimension() < model.head.dimension())) {
    fail<InputError>(
        "a folder cannot hold the settings prompt, overflow 'mean', or normalize after "
        "truncate_dim; load the model without them to save it");
  }
  EmbeddingRecipe recipe = model.recipe;
  recipe.config = config_;
  const Head head = model.checkpoint.has(Head::pooler) ? Head::pooler : Head::none;
  Network(Engine(model.settings, Use::embeddings), model.checkpoint, head).save(folder);
  tokenizer().save_pretrained(folder);
  recipe.write(folder, model.checkpoint.config.hidden_size);
}

std::size_t TextEmbedding::dimension() const {
  return model_->head.ending(config_.truncate_dim, std::nullopt).dimension;
}

}  // namespace mpnet

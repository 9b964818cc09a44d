#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/matrix.h"
#include "mpnet/progress.h"
#include "mpnet/settings.h"
#include "mpnet/text_model.h"
#include "mpnet/texts.h"
#include "mpnet/tokenizer.h"
#include "mpnet/vectors.h"

namespace mpnet {

/// What a sentence-transformers folder chooses that can change without loading it again.
struct EmbeddingConfig {
  std::size_t max_length = 0;
  std::optional<std::size_t> truncate_dim{};  ///< Only a vector's first values are kept.
  std::map<std::string, std::string> prompts{{"query", ""}, {"document", ""}};
  std::optional<std::string> default_prompt_name{};
  Similarity similarity = Similarity::cosine;
};

/// Which of the checkpoint's prompts and lengths a text gets.
enum class TextRole { plain, query, document };

struct EmbedOptions {
  std::optional<std::string> prompt{};       ///< Put before every text of this call.
  std::optional<std::string> prompt_name{};  ///< One of the checkpoint's prompts.
  TextRole role = TextRole::plain;
  std::optional<bool> normalize{};  ///< Whether vectors end with length 1. Unset means as loaded.
  std::optional<bool> truncate_left{};  ///< Unset means the tokenizer's own side.
  bool add_special_tokens = true;       ///< False for texts that spell out their <s> and </s>.
  ProgressCallback on_progress{};
};

/// Parts of texts that each fit the model, with their vectors. Row k belongs to place k.
struct Chunks {
  struct Place {
    std::size_t text = 0;  ///< The index of its text.
    Offsets bytes{};
    Offsets characters{};  ///< In code points.
    std::size_t tokens = 0;
  };

  std::vector<Place> places;
  Matrix vectors;
};

/// Turns texts into the vectors that sentence-transformers gives. Copies share one model, and any
/// number of threads may call it. A text's vector has the same bits in any batch and with any
/// number of threads.
class TextEmbedding : public TextModel {
 public:
  /// `model` is a folder or a hub id, which is downloaded unless it is in the cache.
  explicit TextEmbedding(std::string_view model = kDefaultModel, const Settings& settings = {});

  /// Row k belongs to text k. These are sentence-transformers' `encode`, `encode_query` and
  /// `encode_document`: they differ only in the role.
  Matrix embed(const Texts& texts, const EmbedOptions& options = {}) const;
  Matrix query_embed(const Texts& texts, EmbedOptions options = {}) const;
  Matrix passage_embed(const Texts& texts, EmbedOptions options = {}) const;

  /// Covers each text with chunks of whole words, which overlap by the stride. A text that fits is
  /// one chunk, and a chunk's vector is the one that it would get as a text.
  Chunks embed_chunks(const Texts& texts, const EmbedOptions& options = {}) const;

  /// For each text, tokens × width from the last layer, the prompt's and the special tokens
  /// included. The `automatic` compute type is float32 here, which the first call loads.
  std::vector<Matrix> embed_tokens(const Texts& texts, const EmbedOptions& options = {}) const;

  /// `mpnet::similarity` and `mpnet::search` by the model's own function.
  Matrix similarity(MatrixView a, MatrixView b) const;
  std::vector<std::vector<Scored>> search(MatrixView queries, MatrixView corpus,
                                          std::size_t count) const;

  /// The text's whole length, with <s> and </s> but no prompt. It may exceed `max_length()`.
  std::size_t token_count(std::string_view text) const;
  InputSize measure(std::string_view text, const EmbedOptions& options = {}) const;

  /// The model and every setting that a call's vectors depend on, as they are in effect.
  std::map<std::string, std::string> describe(const EmbedOptions& options = {}) const;

  const EmbeddingConfig& config() const { return config_; }
  /// A copy that shares the weights. Throws InputError if the model cannot take the values.
  TextEmbedding with(EmbeddingConfig config) const;

  /// Writes a folder that gives these vectors, here and in sentence-transformers.
  void save_pretrained(const std::filesystem::path& folder) const;

  std::size_t dimension() const;

 private:
  class Model;
  std::shared_ptr<const Model> model_;
  EmbeddingConfig config_;
};

}  // namespace mpnet

#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "mpnet/matrix.h"
#include "mpnet/progress.h"
#include "mpnet/settings.h"
#include "mpnet/texts.h"

namespace mpnet {

struct EmbedOptions {
  std::optional<std::string> prompt{};       ///< Put before every text of this call.
  std::optional<std::string> prompt_name{};  ///< One of the checkpoint's prompts.
  ProgressCallback on_progress{};
};

/// Turns texts into the vectors that sentence-transformers gives. Copies share one model, and any
/// number of threads may call it. A text's vector has the same bits in any batch and with any
/// number of threads.
class TextEmbedding {
 public:
  /// `model` is a folder or a hub id, which is downloaded unless it is in the cache.
  explicit TextEmbedding(std::string_view model = kDefaultModel, const Settings& settings = {});

  /// Row k belongs to text k. These are sentence-transformers' `encode`, `encode_query` and
  /// `encode_document`: they differ only in which of the checkpoint's prompts they use.
  Matrix embed(const Texts& texts, const EmbedOptions& options = {}) const;
  Matrix query_embed(const Texts& texts, const EmbedOptions& options = {}) const;
  Matrix passage_embed(const Texts& texts, const EmbedOptions& options = {}) const;

  /// Every row of `a` against every row of `b`, by the model's own similarity function.
  Matrix similarity(const Matrix& a, const Matrix& b) const;

  /// The text's whole length, with <s> and </s> but no prompt. It may exceed `max_length()`.
  std::size_t token_count(std::string_view text) const;

  std::size_t dimension() const;
  std::size_t max_length() const;
  std::size_t threads() const;
  ComputeType compute_type() const;  ///< Never `automatic`.
  std::string_view instruction_set() const;

 private:
  class Model;
  std::shared_ptr<const Model> model_;
};

}  // namespace mpnet

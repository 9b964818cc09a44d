#pragma once

#include <variant>

#include "mpnet/tasks.h"
#include "mpnet/text_embedding.h"
#include "mpnet/trainer.h"

namespace mpnet {

/// A model of either kind that can be distilled, on the inference path. For the comparison at the
/// end, the student is loaded as one too.
class Teacher {
 public:
  /// Throws ModelError for a model with any other head.
  Teacher(std::string_view model, const Settings& settings);

  /// One of these is null. The vectors are whole, whatever the model's `truncate_dim`.
  const TextEmbedding* embedding() const { return std::get_if<TextEmbedding>(&model_); }
  const TextClassifier* classifier() const { return std::get_if<TextClassifier>(&model_); }
  const TextModel& base() const;
  std::optional<std::size_t> truncate_dim() const { return truncate_dim_; }

  std::size_t outputs() const;

  // An input is a text with its prompt already before it, or for a classifier a pair.
  InputSize measure(const Example& input) const;
  /// Vectors or logits.
  Matrix run(const Examples& inputs, const ProgressCallback& on_progress = {}) const;

 private:
  std::variant<TextEmbedding, TextClassifier> model_;
  std::optional<std::size_t> truncate_dim_;
};

}  // namespace mpnet

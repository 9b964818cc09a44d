#pragma once

#include "mpnet/trainer.h"
#include "tasks/embedding_recipe.h"
#include "text/tokenizer.h"
#include "train/label_names.h"

namespace mpnet {

/// What a run starts from: an encoder, the task's head on it, and a tokenizer.
struct StartingPoint {
  /// The checkpoint's own head stays if it suits the examples. Otherwise there will be a new one.
  static StartingPoint load(Task task, const Examples& examples, const LabelNames& labels,
                            const TrainOptions& options);

  // The parts of `load`, for a caller that shapes the model between them.
  static StartingPoint read(Task task, std::string_view model, const TrainOptions& options);
  void drop_head();
  /// Settles the dropout, the length (by default the tokenizer's) and the tokenizer.
  void finish(Task task, std::optional<std::size_t> length, const TrainOptions& options);

  /// The configuration is that of the result. The weights lack whatever is new.
  Checkpoint checkpoint{{}, {"a new model", {}}};
  Head head = Head::none;
  bool new_encoder = false;
  bool new_head = false;
  bool was_masked_lm = false;     ///< If so, its vector for <s> has never been trained.
  std::string new_output_bias{};  ///< The name of a student's last bias, if that layer is new.

  TokenizerSpec spec{};  ///< Until `finish` makes it the tokenizer.
  std::shared_ptr<const Tokenizer> tokenizer{};
  std::size_t max_length = 0;
  std::optional<EmbeddingRecipe> embedding{};  ///< For `embed`, in place of a head.
  std::string prompt{};  ///< Before a classifier's first text, if its teacher has one.
  std::string revision{};
  /// Hidden and attention dropout for the saved configuration, if not those of this run.
  std::optional<std::pair<double, double>> saved_dropout{};
};

}  // namespace mpnet

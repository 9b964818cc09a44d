#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "mpnet/config.h"
#include "mpnet/evaluate.h"
#include "mpnet/examples.h"
#include "mpnet/matrix.h"
#include "mpnet/progress.h"
#include "mpnet/settings.h"

namespace mpnet {

/// Each set is either examples in memory or a file of them.
struct TrainingData {
  Examples train{};
  Examples eval{};  ///< If there are any, each epoch's model is scored, and the best is kept.

  std::filesystem::path train_file{};  ///< For `pretrain` and `distill` it may exceed memory.
  std::filesystem::path eval_file{};
  ExampleOptions reading{};
};

/// What is left unset gets a value that suits the task, the model and the amount of data.
struct TrainOptions {
  std::string model{kDefaultModel};  ///< For `distill`, the teacher.
  Settings settings{};
  /// Starts from random weights of this shape. The model then gives only the tokenizer.
  std::optional<MPNetConfig> config{};
  /// Every class or tag, in order, which the examples may then give by number.
  std::vector<std::string> labels{};
  /// Runs the encoder once over the data, and trains the head alone.
  bool freeze_encoder = false;

  // For `distill`, the student is one of these or `config`, and by default half of the layers.
  std::optional<std::size_t> layers{};     ///< So many of the teacher's first and last.
  std::vector<std::size_t> kept_layers{};  ///< These of them, counted from 0.
  std::optional<std::string> student{};    ///< A folder or a hub id.

  std::optional<std::size_t> epochs{};
  std::optional<std::size_t> max_steps{};   ///< Without `epochs`, it runs exactly so many.
  std::optional<std::size_t> batch_size{};  ///< Examples a step. Any number fits in memory.
  std::optional<double> learning_rate{};
  std::optional<double> head_learning_rate{};
  double warmup = 0.06;  ///< The share of the steps in which the rates rise. They then fall to 0.
  double weight_decay = 0.01;
  double max_grad_norm = 1;         ///< 0 means no clipping.
  std::optional<double> dropout{};  ///< In place of each of the model's rates.
  std::uint64_t seed = 0;
  bool shuffle = true;

  /// Megabytes. A batch that needs more goes in parts, whose gradients add up.
  double activation_memory = 512;
  std::optional<std::size_t> save_every{};  ///< Steps. Unset means five minutes.
  bool overwrite = false;                   ///< Replaces a model in the folder, at the end.
  bool restart = false;                     ///< Drops an unfinished run there.
};

struct TrainingStep {
  std::size_t step = 0;  ///< From 1, like the epoch.
  std::size_t steps = 0;
  std::size_t epoch = 0;
  std::size_t epochs = 0;
  double loss = 0;
  double learning_rate = 0;  ///< The encoder's, unless that is frozen.
  double gradient_norm = 0;  ///< Before clipping.
  std::size_t tokens = 0;
  double seconds = 0;
};

/// A student beside its teacher.
struct Comparison {
  struct Model {
    std::size_t parameters = 0;
    double texts_per_second = 0;
    std::optional<Evaluation> evaluation{};
  };

  Model teacher{};
  Model student{};
  std::size_t texts = 0;              ///< Those that the speeds and the figures below are from.
  bool held_out = true;               ///< False if the corpus had no text to spare.
  double cosine = 0;                  ///< The mean, between their vectors or their centred logits.
  std::optional<double> agreement{};  ///< For classes: the share with the same decision.
};

/// The model after one step.
struct TrainedModel {
  std::size_t step = 0;
  std::size_t epoch = 0;
  std::optional<Evaluation> evaluation{};
  std::optional<Comparison> comparison{};  ///< At the end of `distill`.
};

/// An exception from any of these stops the run, whose state is then saved.
struct TrainingCallbacks {
  std::function<void(const TrainingStep&)> on_step{};
  std::function<void(const TrainedModel&)> on_evaluation{};
  /// What was chosen, cut or resumed, in sentences for the user.
  std::function<void(const std::string&)> on_note{};
  /// During an evaluation, and the one pass of a frozen encoder or a teacher.
  ProgressCallback on_progress{};
};

/// The task that a run's `eval` examples are for: the teacher's for `distill`, `mlm` for
/// `pretrain`, and otherwise the same.
Task evaluation_task(Task task, const TrainOptions& options);

/// Trains a model into a folder that we, and transformers or sentence-transformers, can load.
/// The same options give the same bits with any number of threads, however often the run is
/// stopped and resumed.
class Trainer {
 public:
  /// Checks every example and loads the model. Nothing is written yet.
  Trainer(Task task, TrainingData data, const std::filesystem::path& folder,
          TrainOptions options = {});
  Trainer(Trainer&&) noexcept;
  ~Trainer();

  /// Carries on from the folder's unfinished run, if it has one, and gives the model that it leaves
  /// there. Throws NumericError if a loss is not finite. It can be called once.
  TrainedModel train(const TrainingCallbacks& callbacks = {});

  /// The last step's, before clipping, by the tensors' saved names. For `on_step`, or afterwards.
  std::map<std::string, Matrix> gradients() const;

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace mpnet

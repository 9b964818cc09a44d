#include "train/options.h"

#include "base/bounds.h"

namespace mpnet {

void check_options(Task task, const TrainOptions& options) {
  constexpr std::size_t kMostSteps = 1'000'000'000;
  constexpr double kLargest = 1e30;
  require_within("epochs", options.epochs, 1, kMostSteps);
  require_within("max_steps", options.max_steps, 1, kMostSteps);
  require_within("batch_size", options.batch_size, 1, 1 << 20);
  require_within("save_every", options.save_every, 1, kMostSteps);
  require_within("learning_rate", options.learning_rate, 0, kLargest);
  require_within("head_learning_rate", options.head_learning_rate, 0, kLargest);
  require_within("warmup", options.warmup, 0, 1);
  require_within("weight_decay", options.weight_decay, 0, kLargest);
  require_within("max_grad_norm", options.max_grad_norm, 0, kLargest);
  require_within("dropout", options.dropout, 0, 1);
  require_within("activation_memory", options.activation_memory, 0, kLargest);
  require_within("layers", options.layers, 1, kMostSteps);

  const int students = int{options.layers.has_value()} + int{!options.kept_layers.empty()} +
                       int{options.student.has_value()};
  if (students > 0 && task != Task::distill)
    fail<InputError>("layers and student are for distill, not for {}", to_string(task));
  if (students + int{options.config.has_value()} > 1)
    fail<InputError>("a student comes from only one of layers, config and student");

  const Settings& settings = options.settings;
  if (options.freeze_encoder && (task == Task::embed || task == Task::mlm || takes_corpus(task))) {
    fail<InputError>("{} trains the encoder's own weights, so they cannot be frozen",
                     to_string(task));
  }
  if (settings.overflow == Overflow::mean)
    fail<InputError>("overflow 'mean' averages embeddings; training takes 'truncate' or 'error'");
  if (settings.prompt) fail<InputError>("a folder cannot hold a prompt; put it in the texts");
  if (task != Task::embed && (!settings.pooling.empty() || settings.normalize))
    fail<InputError>("pooling and normalize are for embed, not for {}", to_string(task));
}

}  // namespace mpnet

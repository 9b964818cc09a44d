#include "train/options.h"

#include "base/bounds.h"
#include "tasks/examples.h"

namespace mpnet {
namespace {

void check_ranges(const TrainOptions& options) {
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
}

void check_settings(Task task, const Settings& settings) {
  using enum Task;
  if (settings.overflow == Overflow::mean)
    fail<InputError>("overflow 'mean' averages embeddings; training takes 'truncate' or 'error'");
  if (settings.overflow == Overflow::error && (task == tag || task == mlm || task == pretrain)) {
    fail<InputError>("{} learns from all of a long text, in parts, so it takes no --overflow error",
                     to_string(task));
  }
  if (settings.stride) require_taken("--stride", task, {tag, answer});
  if (settings.prompt) fail<InputError>("a folder cannot hold a prompt; put it in the texts");
  if (!settings.pooling.empty()) require_taken("--pooling", task, {embed});
  if (settings.normalize) require_taken("--normalize", task, {embed});
}

}  // namespace

void check_options(Task task, const TrainOptions& options) {
  using enum Task;
  check_ranges(options);
  check_settings(task, options.settings);
  if (!options.labels.empty()) require_taken("--labels", task, {classify, tag});
  if (options.layers || !options.kept_layers.empty()) require_taken("--layers", task, {distill});
  if (options.student) require_taken("--student", task, {distill});
  const int students = int{options.layers.has_value()} + int{!options.kept_layers.empty()} +
                       int{options.student.has_value()} + int{options.config.has_value()};
  if (students > 1) fail<InputError>("a student comes from only one of layers, config and student");
  if (options.freeze_encoder && options.learning_rate && options.head_learning_rate)
    fail<InputError>("a frozen encoder leaves one learning rate, the head's; give only one");
  if (options.freeze_encoder && (task == embed || task == mlm || takes_corpus(task))) {
    fail<InputError>("{} trains the encoder's own weights, so they cannot be frozen",
                     to_string(task));
  }
}

}  // namespace mpnet

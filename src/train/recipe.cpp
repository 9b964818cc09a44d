#include "train/recipe.h"

#include <algorithm>
#include <cmath>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"

namespace mpnet {
namespace {

constexpr std::size_t kMostSteps = 1'000'000'000;

// The published encoders end in a LayerNorm with a gain near 0.14, so a new head needs weights far
// larger than it starts with.
constexpr double kNewHeadRate = 3e-3;
constexpr double kFittedHeadRate = 3e-4;

// Over a whole corpus, a narrower model takes a higher rate.
double new_encoder_rate(const TrainingSet& set, const MPNetConfig& config) {
  constexpr double kAtBaseWidth = 5e-4;
  if (!set.corpus) return kAtBaseWidth;
  return kAtBaseWidth * std::min(4.0, 768 / static_cast<double>(config.hidden_size));
}

double usual_encoder_rate(Task task) {
  if (task == Task::tag || task == Task::pretrain || task == Task::distill) return 1e-4;
  return task == Task::embed || task == Task::choose ? 2e-5 : 5e-5;
}

// A small set needs more passes, to have enough steps.
std::size_t usual_epochs(Task task, const TrainOptions& options, std::size_t steps_an_epoch) {
  if (options.freeze_encoder)
    return std::clamp<std::size_t>(divide_up(2000, steps_an_epoch), 10, 200);
  if (task == Task::pretrain || task == Task::distill)
    return std::clamp<std::size_t>(divide_up(5000, steps_an_epoch), 1, 20);
  const std::size_t least = options.config ? 10 : task == Task::embed ? 1 : 3;
  const std::size_t steps = task == Task::embed ? 30 : 150;
  return std::clamp<std::size_t>(divide_up(steps, steps_an_epoch), least, 20);
}

}  // namespace

void check_options(Task task, const TrainOptions& options) {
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
  if (options.freeze_encoder && (task == Task::embed || task == Task::mlm ||
                                 task == Task::pretrain || task == Task::distill)) {
    fail<InputError>("{} trains the encoder's own weights, so they cannot be frozen",
                     to_string(task));
  }
  if (settings.overflow == Overflow::mean)
    fail<InputError>("overflow 'mean' averages embeddings; training takes 'truncate' or 'error'");
  if (settings.prompt) fail<InputError>("a folder cannot hold a prompt; put it in the texts");
  if (task != Task::embed && (!settings.pooling.empty() || settings.normalize))
    fail<InputError>("pooling and normalize are for embed, not for {}", to_string(task));
}

std::size_t choose_batch_size(const TrainingSet& set, const TrainOptions& options) {
  const bool larger =
      set.loss == Loss::contrast || set.loss == Loss::imitation || options.freeze_encoder;
  return options.batch_size.value_or(larger ? 32 : 16);
}

Recipe Recipe::choose(Task task, const StartingPoint& start, const TrainingSet& set,
                      std::size_t steps_an_epoch, const TrainOptions& options) {
  Recipe recipe;
  recipe.steps = options.max_steps.value_or(SIZE_MAX);
  if (options.epochs || !options.max_steps) {
    const std::size_t epochs = options.epochs.value_or(usual_epochs(task, options, steps_an_epoch));
    recipe.steps = std::min(recipe.steps, epochs * steps_an_epoch);
  }
  recipe.encoder_rate = options.learning_rate.value_or(
      start.new_encoder ? new_encoder_rate(set, start.checkpoint.config)
                        : usual_encoder_rate(task));
  double head_rate = start.new_head && !start.new_encoder ? kNewHeadRate : recipe.encoder_rate;
  // An encoder of sentences already sets classes of single texts apart, but not those of pairs.
  // On a masked LM the fitted head would learn noise, and hold the encoder back.
  recipe.head_first = task == Task::classify && !set.pairs && start.new_head &&
                      !start.new_encoder && !start.was_masked_lm && !options.freeze_encoder &&
                      !options.head_learning_rate;
  if (recipe.head_first) head_rate = kFittedHeadRate;
  if (options.freeze_encoder) head_rate = options.learning_rate.value_or(kNewHeadRate);
  recipe.head_rate = options.head_learning_rate.value_or(head_rate);
  return recipe;
}

Update Recipe::update_at(std::size_t step, double gradient_norm,
                         const TrainOptions& options) const {
  constexpr double kNormMargin = 1e-6;
  const auto rising = static_cast<std::size_t>(options.warmup * static_cast<double>(steps));
  const double share =
      step < rising ? static_cast<double>(step) / static_cast<double>(rising)
                    : static_cast<double>(steps - step) / static_cast<double>(steps - rising);
  const double clip = options.max_grad_norm / (gradient_norm + kNormMargin);
  return {step, share * encoder_rate, share * head_rate, options.weight_decay,
          clip > 0 && clip < 1 ? clip : 1};
}

}  // namespace mpnet

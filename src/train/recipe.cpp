#include "train/recipe.h"

#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "train/options.h"

namespace mpnet {
namespace {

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
  if (task == Task::tag || takes_corpus(task)) return 1e-4;
  return task == Task::embed || task == Task::choose ? 2e-5 : 5e-5;
}

// A small set needs more passes, to have enough steps.
std::size_t usual_epochs(Task task, const TrainOptions& options, std::size_t steps_an_epoch) {
  if (options.freeze_encoder)
    return std::clamp<std::size_t>(divide_up(2000, steps_an_epoch), 10, 200);
  if (takes_corpus(task)) return std::clamp<std::size_t>(divide_up(5000, steps_an_epoch), 1, 20);
  const std::size_t least = options.config ? 10 : task == Task::embed ? 1 : 3;
  const std::size_t steps = task == Task::embed ? 30 : 150;
  return std::clamp<std::size_t>(divide_up(steps, steps_an_epoch), least, 20);
}

}  // namespace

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

#include <fmt/format.h>

#include "job.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

// The bar of steps, with a loss that is smoothed over the last twenty or so.
class StepBar {
 public:
  void show(const TrainingStep& step) {
    seen_ = std::min(seen_ + 1, 20);
    loss_ += (step.loss - loss_) / seen_;
    bar_.update(step.step, step.steps,
                fmt::format(", epoch {}/{}, loss {:.3g}", step.epoch, step.epochs, loss_));
  }

 private:
  ProgressBar bar_{"training", "steps"};
  int seen_ = 0;
  double loss_ = 0;
};

void note_evaluation(const TrainedModel& model) {
  std::string line = fmt::format("epoch {}:", model.epoch);
  for (const auto& [name, value] : model.evaluation.value_or(Evaluation{}).metrics)
    line += fmt::format(" {} {:.4f},", name, value);
  line.pop_back();
  note(line);
}

}  // namespace

void train(const Arguments& arguments) {
  TrainOptions options = arguments.training;
  options.model = arguments.model;
  options.settings = arguments.settings;
  if (arguments.config) options.config = MPNetConfig::from_json_file(*arguments.config);
  TrainingData data{
      read_examples(arguments.task, input_path(arguments), example_options(arguments))};
  if (arguments.eval)
    data.eval = read_examples(arguments.task, *arguments.eval, example_options(arguments));
  const std::string folder = arguments.output.value_or("");
  Trainer trainer(arguments.task, std::move(data), folder, std::move(options));

  catch_interruptions();
  StepBar steps;
  ProgressBar texts("encoding", "texts");
  const TrainedModel model = trainer.train(
      {.on_step = [&](const TrainingStep& step) { steps.show(step); },
       .on_evaluation = note_evaluation,
       .on_note = note,
       .on_progress =
           [&](const Progress& progress) { texts.update(progress.texts, progress.total); }});

  note(fmt::format("{} holds the model of epoch {}, step {}", folder, model.epoch, model.step));
  const JsonObject result{{"folder", folder}, {"epoch", model.epoch}, {"step", model.step}};
  if (model.evaluation) return print(evaluation_report(*model.evaluation, arguments.json, result));
  if (arguments.json) print(json_line(result));
}

}  // namespace mpnet::cli

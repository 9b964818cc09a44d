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

JsonObject figures_of(const Comparison::Model& model) {
  JsonObject figures{{"parameters", model.parameters},
                     {"texts_per_second", model.texts_per_second}};
  for (const auto& [name, value] : model.evaluation.value_or(Evaluation{}).metrics)
    figures[name] = value;
  return figures;
}

std::string comparison_report(const Comparison& comparison, bool json, JsonObject result) {
  const JsonObject teacher = result["teacher"] = figures_of(comparison.teacher);
  const JsonObject student = result["student"] = figures_of(comparison.student);
  result.update({{"cosine", comparison.cosine},
                 {"texts", comparison.texts},
                 {"held_out", comparison.held_out}});
  if (comparison.agreement) result["agreement"] = *comparison.agreement;
  if (json) return json_line(result);

  std::string table = fmt::format("{:<18}{:>12}{:>12}{:>9}\n", "", "teacher", "student", "ratio");
  for (const auto& figure : teacher.items()) {
    const double theirs = figure.value();
    const double ours = student[figure.key()];
    const int digits = figure.key() == "parameters" || figure.key() == "texts_per_second" ? 0 : 4;
    table += fmt::format("{0:<18}{1:>12.{3}f}{2:>12.{3}f}", figure.key(), theirs, ours, digits);
    // The ratio of scores near zero would be noise.
    table += theirs >= 0.1 && ours >= 0 ? fmt::format("{:>9.3f}\n", ours / theirs) : "\n";
  }
  table += fmt::format("{:<30}{:>12.4f}\n", "cosine to the teacher", comparison.cosine);
  if (comparison.agreement)
    table += fmt::format("{:<30}{:>12.4f}\n", "agreement", *comparison.agreement);
  return table + fmt::format("Speed and likeness are on {} {} texts.\n", comparison.texts,
                             comparison.held_out ? "held-out" : "training");
}

}  // namespace

void train(const Arguments& arguments) {
  TrainOptions options = arguments.training;
  options.model = arguments.model;
  options.settings = arguments.settings;
  if (arguments.config) options.config = MPNetConfig::from_json_file(*arguments.config);
  TrainingData data{.train_file = input_path(arguments),
                    .eval_file = arguments.eval.value_or(""),
                    .reading = example_options(arguments)};
  if (arguments.eval == "") throw UsageError("--eval is empty");
  const std::string folder = arguments.output.value_or("");
  Trainer trainer(arguments.task, std::move(data), folder, std::move(options));

  catch_interruptions();
  StepBar steps;
  std::optional<ProgressBar> texts;  // A new one for each pass.
  const TrainedModel model =
      trainer.train({.on_step = [&](const TrainingStep& step) { steps.show(step); },
                     .on_evaluation = note_evaluation,
                     .on_note = note,
                     .on_progress =
                         [&](const Progress& progress) {
                           if (!texts) texts.emplace("encoding", "texts");
                           texts->update(progress.texts, progress.total);
                           if (progress.texts == progress.total) texts.reset();
                         }});

  note(fmt::format("{} holds the model of epoch {}, step {}", folder, model.epoch, model.step));
  const JsonObject result{{"folder", folder}, {"epoch", model.epoch}, {"step", model.step}};
  if (model.comparison) return print(comparison_report(*model.comparison, arguments.json, result));
  if (model.evaluation) return print(evaluation_report(*model.evaluation, arguments.json, result));
  if (arguments.json) print(json_line(result));
}

}  // namespace mpnet::cli

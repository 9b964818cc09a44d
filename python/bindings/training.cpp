#include "arguments.h"

namespace mpnet::python {
namespace {

namespace fs = std::filesystem;

// From a list of JSON objects. A path is left to the trainer.
Examples examples_from(Task task, const Keywords& given, const char* name,
                       const ExampleOptions& options) {
  TextViews views;
  const Texts objects = views.each(given[name], name);
  try {
    return without_gil([&] { return parse_examples(task, objects, options); });
  } catch (const ItemError& error) {
    throw ItemError(std::string(name) + " example", error.index, error.cause);
  }
}

TrainingData data_from(Task task, const Keywords& given, const TrainOptions& options) {
  TrainingData data{.reading = example_options_from(given)};
  if (nb::isinstance<nb::list>(given["train"])) {
    data.train = examples_from(task, given, "train", data.reading);
  } else {
    given.read("train", data.train_file);
  }
  if (nb::isinstance<nb::list>(given["eval"])) {
    data.eval = examples_from(without_gil([&] { return evaluation_task(task, options); }), given,
                              "eval", data.reading);
  } else {
    given.read("eval", data.eval_file);
  }
  return data;
}

void read_student(const Keywords& given, TrainOptions& options) {
  if (nb::isinstance<nb::list>(given["layers"]) || nb::isinstance<nb::tuple>(given["layers"])) {
    if (!nb::try_cast(given["layers"], options.kept_layers) || options.kept_layers.empty())
      reject("layers", given["layers"], "a count, or a list of layers counted from 0");
  } else {
    given.read("layers", options.layers);
  }
  if (std::optional<fs::path> path; given.read("student", path), path) options.student = *path;
}

TrainOptions options_from(const nb::dict& keywords) {
  const Keywords given(keywords);
  TrainOptions options{.settings = settings_from(keywords)};
  options.batch_size = std::exchange(options.settings.batch_size, {});  // Examples, not tokens.
  fs::path model = options.model;
  std::size_t seed = options.seed;
  given.read("model", model)
      .read("freeze_encoder", options.freeze_encoder)
      .read("epochs", options.epochs)
      .read("max_steps", options.max_steps)
      .read("learning_rate", options.learning_rate)
      .read("head_learning_rate", options.head_learning_rate)
      .read("warmup", options.warmup)
      .read("weight_decay", options.weight_decay)
      .read("max_grad_norm", options.max_grad_norm)
      .read("dropout", options.dropout)
      .read("seed", seed)
      .read("shuffle", options.shuffle)
      .read("activation_memory", options.activation_memory)
      .read("save_every", options.save_every)
      .read("overwrite", options.overwrite)
      .read("restart", options.restart);
  if (TextViews views; !given["labels"].is_none()) {
    for (const std::string_view label : views.each(given["labels"], "labels"))
      options.labels.emplace_back(label);
  }
  read_student(given, options);
  options.model = model;
  options.seed = seed;
  if (const nb::handle config = given["config"]; nb::isinstance<MPNetConfig>(config)) {
    options.config = nb::cast<MPNetConfig>(config);
  } else if (std::optional<fs::path> path; given.read("config", path), path) {
    options.config = MPNetConfig::from_json_file(*path);
  }
  return options;
}

void make_trainer(Trainer* self, std::string_view name, const fs::path& folder,
                  const nb::dict& keywords) {
  const Task task = parse_task(name);
  TrainOptions options = options_from(keywords);
  TrainingData data = data_from(task, Keywords(keywords), options);
  without_gil([&] { new (self) Trainer(task, std::move(data), folder, std::move(options)); });
}

Dictionary metrics_of(const std::optional<Evaluation>& evaluation) {
  Dictionary metrics;
  for (const auto& [name, value] : evaluation.value_or(Evaluation{}).metrics)
    metrics[name.c_str()] = value;
  return metrics;
}

Dictionary fields_of(const Comparison& comparison) {
  Dictionary fields;
  for (const auto& [name, model] :
       {std::pair{"teacher", comparison.teacher}, {"student", comparison.student}}) {
    Dictionary own;
    own["parameters"] = model.parameters;
    own["texts_per_second"] = model.texts_per_second;
    own["metrics"] = metrics_of(model.evaluation);
    fields[name] = own;
  }
  fields["texts"] = comparison.texts;
  fields["held_out"] = comparison.held_out;
  fields["cosine"] = comparison.cosine;
  fields["agreement"] = comparison.agreement;
  return fields;
}

Dictionary fields_of(const TrainedModel& model) {
  Dictionary fields;
  fields["step"] = model.step;
  fields["epoch"] = model.epoch;
  fields["metrics"] = metrics_of(model.evaluation);
  fields["comparison"] = model.comparison ? nb::object(fields_of(*model.comparison)) : nb::none();
  return fields;
}

Dictionary fields_of(const TrainingStep& step) {
  Dictionary fields;
  fields["step"] = step.step;
  fields["steps"] = step.steps;
  fields["epoch"] = step.epoch;
  fields["epochs"] = step.epochs;
  fields["loss"] = step.loss;
  fields["learning_rate"] = step.learning_rate;
  fields["gradient_norm"] = step.gradient_norm;
  fields["tokens"] = step.tokens;
  fields["seconds"] = step.seconds;
  return fields;
}

Dictionary train(Trainer& trainer, const nb::object& on_step, const nb::object& on_evaluation,
                 const nb::object& on_note, const nb::object& on_progress) {
  Follower follower(on_progress);
  const auto passing_to = [](const nb::object& function) {
    return [&](const auto& event) { with_gil([&] { call_python(function, fields_of(event)); }); };
  };
  return fields_of(without_gil([&] {
    return trainer.train(
        {.on_step = passing_to(on_step),
         .on_evaluation = passing_to(on_evaluation),
         .on_note = [&](const std::string& note) { with_gil([&] { call_python(on_note, note); }); },
         .on_progress = follower.callback()});
  }));
}

Dictionary gradients(const Trainer& trainer) {
  Dictionary arrays;
  for (auto& [name, gradient] : trainer.gradients())
    arrays[name.c_str()] = to_numpy(std::move(gradient));
  return arrays;
}

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<Trainer>(module, "Trainer")
      .def("__init__", make_trainer)
      .def("train", train, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("gradients", gradients);
}

}  // namespace mpnet::python

#include "train/student.h"

#include <algorithm>

#include "base/fail.h"
#include "base/integers.h"
#include "tasks/embedding_head.h"

namespace mpnet {
namespace {

// The middle layers are missed the least. Students of all-mpnet-base-v2 with 3, 4 and 6 layers each
// came closer to it from these than from evenly spaced ones.
std::vector<std::size_t> outer_layers(std::size_t count, std::size_t all) {
  std::vector<std::size_t> layers(count);
  for (std::size_t i = 0; i < count; ++i) layers[i] = i < count / 2 ? i : all - count + i;
  return layers;
}

std::vector<std::size_t> chosen_layers(std::size_t all, const TrainOptions& options) {
  const std::vector<std::size_t>& named = options.kept_layers;
  if (named.empty()) {
    const std::size_t count = options.layers.value_or(divide_up(all, 2));
    if (count > all)
      fail<InputError>("the student is to have {} layers, but the teacher has only {}", count, all);
    return outer_layers(count, all);
  }
  if (std::ranges::adjacent_find(named, std::greater_equal{}) != named.end())
    fail<InputError>("the layers to keep must be in rising order, each once");
  if (named.back() >= all)
    fail<InputError>("there is no layer {}: the teacher has only {}, counted from 0", named.back(),
                     all);
  return named;
}

void keep_layers(Checkpoint& checkpoint, const std::vector<std::size_t>& layers) {
  const auto prefix = [](std::size_t layer) { return fmt::format("encoder.layer.{}.", layer); };
  StoredTensors tensors;
  for (const auto& [name, tensor] : checkpoint.weights.stored()) {
    if (!name.starts_with("encoder.layer.")) tensors.emplace(name, tensor);
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (name.starts_with(prefix(layers[i])))
        tensors.emplace(prefix(i) + name.substr(prefix(layers[i]).size()), tensor);
    }
  }
  checkpoint.weights = {checkpoint.weights.source(), std::move(tensors)};
  checkpoint.config.num_hidden_layers = layers.size();
}

DenseModule new_projection(std::size_t inputs, std::size_t outputs, const Initialization& how) {
  Parameters made({"a new Dense module", {}}, how);
  made.get("linear.weight", {outputs, inputs}, Parameters::Role::matrix);
  made.get("linear.bias", {outputs}, Parameters::Role::bias);
  return {.files = {},
          .weights = {made.stored().source(), made.used()},
          .inputs = inputs,
          .outputs = outputs,
          .activation = Activation::identity};
}

void match_vectors(const Teacher& teacher, std::uint64_t seed, EmbeddingRecipe& recipe,
                   StartingPoint& start) {
  const MPNetConfig& config = start.checkpoint.config;
  if (recipe.ends_normalized()) recipe.modules.pop_back();
  std::size_t width = recipe.pooling.size() * config.hidden_size;
  for (const auto& module : recipe.modules) {
    if (const auto* dense = std::get_if<DenseModule>(&module)) width = dense->outputs;
  }
  if (width != teacher.outputs()) {
    start.new_output_bias = EmbeddingHead::parameter_name(recipe.modules.size(), "linear.bias");
    recipe.modules.emplace_back(
        new_projection(width, teacher.outputs(), initialization(config, seed)));
  }
  if (teacher.embedding()->describe().at("normalize") == "yes")
    recipe.modules.emplace_back(NormalizeModule{});
  recipe.config = teacher.embedding()->config();
  recipe.config.truncate_dim = teacher.truncate_dim();
}

void match_labels(const TextClassifier& teacher, StartingPoint& start) {
  MPNetConfig& config = start.checkpoint.config;
  const std::vector<std::string>& labels = teacher.labels();
  if (start.new_encoder && config.num_labels != MPNetConfig{}.num_labels &&
      config.num_labels != labels.size()) {
    fail<InputError>("the student's configuration has {} labels, but the teacher has {}",
                     config.num_labels, labels.size());
  }
  start.prompt = teacher.prompt();
  if (!start.checkpoint.has(Head::sequence) || config.labels() != labels) start.drop_head();
  if (start.new_head) start.new_output_bias = "classifier.out_proj.bias";
  config.id2label = labels;
  config.num_labels = labels.size();
  config.problem_type = teacher.problem_type();
}

}  // namespace

StartingPoint student_of(const Teacher& teacher, const TrainOptions& options) {
  const Task task = teacher.embedding() != nullptr ? Task::embed : Task::classify;
  TrainOptions own = options;
  if (options.student) own.settings.revision = Settings{}.revision;  // That one is the teacher's.
  StartingPoint start = StartingPoint::read(task, options.student.value_or(options.model), own);
  if (options.config && start.embedding) {
    start.embedding->lowercase =
        EmbeddingRecipe::read(*open_model(options.model, options.settings), options.settings)
            .lowercase;
    start.spec.normalizer.lowercase |= start.embedding->lowercase;
  }
  const MPNetConfig& config = start.checkpoint.config;
  if (!options.student && !options.config)
    keep_layers(start.checkpoint, chosen_layers(config.num_hidden_layers, options));
  if (start.embedding) {
    match_vectors(teacher, options.seed, *start.embedding, start);
  } else {
    match_labels(*teacher.classifier(), start);
  }
  // A student that read less of a text than its teacher could not give the same result.
  if (teacher.base().max_length() > longest_sequence(config)) {
    fail<InputError>(
        "the teacher reads {} tokens of a text, but the student has positions for only {}; lower "
        "--max-length",
        teacher.base().max_length(), longest_sequence(config));
  }
  start.finish(Task::distill, teacher.base().max_length(), options);
  return start;
}

}  // namespace mpnet

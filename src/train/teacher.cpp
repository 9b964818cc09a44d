#include "train/teacher.h"

#include "mpnet/checkpoints.h"
#include "tasks/evaluation.h"

namespace mpnet {
namespace {

// A masked LM is taken for the encoder under it, as `embed` takes it.
bool teaches_vectors(std::string_view model, const Settings& settings) {
  const Task task = usual_task(model, settings);
  if (task == Task::embed || task == Task::mlm || task == Task::classify)
    return task != Task::classify;
  fail<ModelError>(
      "{} cannot teach: its head is for {}, and a student learns only sentence vectors or a "
      "classifier's logits",
      model, to_string(task));
}

std::variant<TextEmbedding, TextClassifier> load(std::string_view model, const Settings& settings) {
  if (teaches_vectors(model, settings)) return TextEmbedding(model, settings);
  return TextClassifier(model, settings);
}

}  // namespace

Task evaluation_task(Task task, const TrainOptions& options) {
  if (task != Task::distill) return task == Task::pretrain ? Task::mlm : task;
  if (teaches_vectors(options.model, options.settings)) return Task::embed;
  const MPNetConfig config = MPNetConfig::from_pretrained(options.model, options.settings);
  return config.num_labels == 1 ? Task::regress : Task::classify;
}

Teacher::Teacher(std::string_view model, const Settings& settings) : model_(load(model, settings)) {
  if (embedding() == nullptr) return;
  EmbeddingConfig whole = embedding()->config();
  truncate_dim_ = std::exchange(whole.truncate_dim, {});
  model_ = embedding()->with(std::move(whole));
}

const TextModel& Teacher::base() const {
  return std::visit([](const TextModel& model) -> const TextModel& { return model; }, model_);
}

std::size_t Teacher::outputs() const {
  return embedding() != nullptr ? embedding()->dimension() : classifier()->labels().size();
}

InputSize Teacher::measure(const Example& input) const {
  if (embedding() != nullptr) return embedding()->measure(input.texts[0], {.prompt = ""});
  return input.texts.size() == 2 ? classifier()->measure(input.texts[0], input.texts[1])
                                 : classifier()->measure(input.texts[0]);
}

Matrix Teacher::run(const Examples& inputs, const ProgressCallback& on_progress) const {
  if (embedding() != nullptr)
    return embedding()->embed(texts_at(inputs, 0), {.prompt = "", .on_progress = on_progress});
  return classify_examples(*classifier(), inputs, {.raw_scores = true, .on_progress = on_progress});
}

}  // namespace mpnet

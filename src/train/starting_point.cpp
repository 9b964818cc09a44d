#include "train/starting_point.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "tasks/examples.h"
#include "tasks/plan.h"

namespace mpnet {
namespace {

Head head_for(Task task) {
  if (task == Task::classify || task == Task::regress) return Head::sequence;
  if (task == Task::tag) return Head::token;
  if (task == Task::answer) return Head::answer;
  if (task == Task::choose) return Head::choice;
  return task == Task::mlm ? Head::masked_lm : Head::pooler;  // sentence-transformers expects one.
}

// A head that goes on learning cannot move far, so it and the scores must be of ordinary size.
bool suits_scores(const Checkpoint& checkpoint, const Examples& examples) {
  constexpr double kLargest = 10;
  if (checkpoint.config.num_labels != 1) return false;
  const auto [least, greatest] = std::ranges::minmax(scores_in(examples));
  const Tensor row =
      checkpoint.weights.tensor("classifier.out_proj.weight", {1, checkpoint.config.hidden_size})
          .to_float();
  return std::max(-least, greatest) <= kLargest && greatest - least >= 1 / kLargest &&
         std::all_of(row.row(0), row.row(1), [](float w) { return std::abs(w) <= kLargest; });
}

// By name alone: that the counts agree would not show that the classes do.
bool suits_labels(const MPNetConfig& config, const LabelNames& labels) {
  using enum ProblemType;
  const ProblemType own = config.problem_type.value_or(single_label_classification);
  const std::vector<std::string> names = config.labels();
  const std::set<std::string> known(names.begin(), names.end());
  return own != regression && (!labels.several || own == multi_label_classification) &&
         std::ranges::all_of(labels.names, [&](const auto& name) { return known.contains(name); });
}

bool keeps_head(Task task, const Checkpoint& checkpoint, const Examples& examples,
                const LabelNames& labels) {
  if (!checkpoint.has(head_for(task))) return false;
  if (task == Task::regress) return suits_scores(checkpoint, examples);
  return labels.names.empty() || suits_labels(checkpoint.config, labels);
}

void describe_new_head(Task task, const LabelNames& labels, MPNetConfig& config) {
  config.id2label = task == Task::regress ? std::vector<std::string>{"score"} : labels.names;
  config.num_labels = config.id2label.empty() ? MPNetConfig{}.num_labels : config.id2label.size();
  config.problem_type.reset();
  if (task != Task::classify) return;
  config.problem_type = labels.several ? ProblemType::multi_label_classification
                                       : ProblemType::single_label_classification;
}

// What would be untrue of the result: its weights are float32, and its scores are not squashed as
// a cross-encoder's may have been.
void drop_stale_fields(MPNetConfig& config) {
  auto fields = nlohmann::ordered_json::parse(config.other_fields);
  for (const char* name :
       {"dtype", "torch_dtype", "sentence_transformers", "sbert_ce_default_activation_function"}) {
    fields.erase(name);
  }
  config.other_fields = fields.dump();
}

Weights without_head(const Weights& weights) {
  StoredTensors tensors = weights.stored();
  std::erase_if(tensors, [](const auto& entry) { return belongs_to_head(entry.first); });
  return {weights.source(), std::move(tensors)};
}

// So that the result is served with the length that it was trained on.
void set_published_length(TokenizerSpec& spec, std::size_t length) {
  std::string& text = spec.files["tokenizer_config.json"];
  auto file = nlohmann::ordered_json::parse(text.empty() ? "{}" : text, nullptr, false);
  if (!file.is_object()) fail<ModelError>("tokenizer_config.json is not plain JSON");
  file["model_max_length"] = length;
  text = file.dump(2) + '\n';
}

void finish_recipe(EmbeddingRecipe& recipe, std::size_t max_length) {
  recipe.config.max_length = max_length;
  recipe.config.similarity = Similarity::cosine;  // That is what the losses shape.
  const auto& prompts = recipe.config.prompts;
  if (!recipe.pool_prompt &&
      std::ranges::any_of(prompts, [](const auto& entry) { return !entry.second.empty(); })) {
    fail<ModelError>("a model whose pooling leaves out its prompts cannot be trained");
  }
}

}  // namespace

StartingPoint StartingPoint::load(Task task, const Examples& examples, const LabelNames& labels,
                                  const TrainOptions& options) {
  const Settings& settings = options.settings;
  const std::unique_ptr<ModelFiles> files = open_model(options.model, settings);
  StartingPoint start{.head = head_for(task), .new_encoder = options.config.has_value()};
  TokenizerSpec spec;
  if (task == Task::embed && !options.config) {
    EmbeddingFiles found(*files, settings);
    spec = std::move(found.tokenizer);
    start.embedding = std::move(found.recipe);
    start.checkpoint = found.checkpoint.read();
  } else {
    const std::filesystem::path folder = find_encoder_folder(*files);
    spec = load_tokenizer_spec(*files, folder);
    if (options.config) start.checkpoint.config = *options.config;
    if (!options.config) start.checkpoint = find_checkpoint(*files, folder).read();
  }
  if (task == Task::embed && options.config) {
    start.embedding.emplace().pooling =
        settings.pooling.empty() ? std::vector{Pooling::mean} : settings.pooling;
    if (settings.normalize != false) start.embedding->modules.emplace_back(NormalizeModule{});
  }
  start.revision = files->source().get().revision;

  MPNetConfig& config = start.checkpoint.config;
  config.validate();
  start.new_head = !start.embedding && !keeps_head(task, start.checkpoint, examples, labels);
  if (start.new_head) {
    describe_new_head(task, labels, config);
    start.checkpoint.weights = without_head(start.checkpoint.weights);
  }
  if (task == Task::regress) config.problem_type = ProblemType::regression;
  // Dropout changes the size of the vectors, which shifts a number though it rarely does a class.
  if (options.dropout || task == Task::regress) {
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = options.dropout.value_or(0);
    config.classifier_dropout.reset();
  }
  if (std::max({config.hidden_dropout_prob, config.attention_probs_dropout_prob,
                config.classifier_dropout.value_or(0)}) >= 1) {
    fail<InputError>("a dropout of 1 leaves nothing to learn from");
  }
  drop_stale_fields(config);
  require_same_in_transformers(config, start.head);

  const auto given =
      start.embedding && !options.config ? start.embedding->max_length : settings.max_length;
  start.max_length = choose_max_length(config, given, spec.model_max_length);
  if (spec.model_max_length != static_cast<double>(start.max_length))
    set_published_length(spec, start.max_length);
  if (task == Task::answer && !given) start.max_length = std::min(start.max_length, kAnswerWindow);
  if (start.embedding) finish_recipe(*start.embedding, start.max_length);
  start.tokenizer = std::make_shared<Tokenizer>(std::move(spec));
  require_vectors_for(*start.tokenizer, config);
  return start;
}

}  // namespace mpnet

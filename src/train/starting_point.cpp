#include "train/starting_point.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "tasks/labels.h"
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

std::vector<std::string> numbers_below(std::size_t count) {
  std::vector<std::string> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = std::to_string(i);
  return numbers;
}

// Whole numbers by their value, and then the rest.
bool sorts_before(const std::string& a, const std::string& b) {
  const auto key = [](const std::string& label) {
    long long value = 0;
    const bool number = *std::from_chars(label.data(), label.data() + label.size(), value).ptr == 0;
    return std::tuple(!number, number ? value : 0, std::string_view(label));
  };
  return key(a) < key(b);
}

// In order, and under their `label_text` where each has just one of its own.
std::vector<std::string> labels_in(const Examples& examples, bool several) {
  if (const std::size_t count = examples[0].labels.size();
      several && count > 1 && are_indicators(examples, count)) {
    return numbers_below(count);
  }
  std::map<std::string, std::set<std::optional<std::string>>> texts;
  for (const Example& example : examples) {
    for (const std::string& label : example.labels) texts[label].insert(example.label_text);
  }
  std::vector<std::string> labels;
  labels.reserve(texts.size());
  for (const auto& entry : texts) labels.push_back(entry.first);
  std::ranges::sort(labels, sorts_before);

  std::vector<std::string> named;
  for (const std::string& label : labels) {
    const std::optional<std::string>& text = *texts[label].begin();
    if (texts[label].size() > 1 || !text) return labels;
    named.push_back(*text);
  }
  return std::set(named.begin(), named.end()).size() == named.size() ? named : labels;
}

bool knows(const MPNetConfig& config, const std::vector<std::string>& labels) {
  const std::set<std::string> own(config.id2label.begin(), config.id2label.end());
  return labels == numbers_below(config.num_labels) || labels == config.labels() ||
         std::ranges::all_of(labels, [&](const std::string& label) { return own.contains(label); });
}

// Says whether the checkpoint's head stays, and otherwise gives the configuration the new one's.
bool choose_labels(Task task, const Examples& examples, bool has_head, MPNetConfig& config) {
  using enum ProblemType;
  if (task == Task::regress) {
    config.problem_type = regression;
    if (has_head && config.num_labels == 1) return true;
    config.num_labels = 1;
    config.id2label = {"score"};
    return false;
  }
  if (task != Task::classify && task != Task::tag) {
    if (has_head) return true;
    config.num_labels = MPNetConfig{}.num_labels;
    config.id2label.clear();
    config.problem_type.reset();
    return false;
  }

  const bool several = task == Task::classify && std::ranges::any_of(examples, [](const auto& x) {
                         return x.labels.size() != 1;
                       });
  const std::vector<std::string> labels = labels_in(examples, several);
  const ProblemType own = config.problem_type.value_or(single_label_classification);
  if (has_head && config.num_labels > 1 && knows(config, labels) && own != regression &&
      (!several || own == multi_label_classification)) {
    return true;
  }
  if (labels.empty()) fail<InputError>("no example has a label");
  if (labels.size() == 1 && !several)
    fail<InputError>("every label is '{}', so there is nothing to learn", labels[0]);
  config.num_labels = labels.size();
  config.id2label = labels;
  config.problem_type = several ? multi_label_classification : single_label_classification;
  if (task == Task::tag) config.problem_type.reset();
  return false;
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

StartingPoint StartingPoint::load(Task task, const Examples& examples,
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
  if (!start.embedding) {
    start.new_head = !choose_labels(task, examples, start.checkpoint.has(start.head), config);
    if (start.new_head) start.checkpoint.weights = without_head(start.checkpoint.weights);
  }
  if (options.dropout) {
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = *options.dropout;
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

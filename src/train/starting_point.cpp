#include "train/starting_point.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "model/saving.h"
#include "tasks/examples.h"
#include "tasks/windows.h"
#include "train/options.h"

namespace mpnet {
namespace {

Head head_for(Task task) {
  if (task == Task::classify || task == Task::regress) return Head::sequence;
  if (task == Task::tag) return Head::token;
  if (task == Task::answer) return Head::answer;
  if (task == Task::choose) return Head::choice;
  if (task == Task::mlm || task == Task::pretrain) return Head::masked_lm;
  return Head::pooler;  // sentence-transformers expects one.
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

// A table may be rounded up to a size that suits matrix products. Any more rows, or other special
// ids, mean that the configuration was written for another tokenizer.
void require_matching_vocabulary(const Tokenizer& tokenizer, const MPNetConfig& config) {
  constexpr std::size_t kMostRounding = 128;
  const std::size_t size = tokenizer.id_count();
  const bool rounded_up = config.vocab_size % 8 == 0 && config.vocab_size > size &&
                          config.vocab_size < size + kMostRounding;
  if (config.vocab_size != size && !rounded_up) {
    fail<InputError>(
        "the configuration's vocab_size is {}, but the tokenizer has {} tokens; set it to that, or "
        "name another tokenizer with --model",
        config.vocab_size, size);
  }
  if (const std::int32_t pad = tokenizer.spec().ids.pad.value_or(padding_id(config));
      pad != padding_id(config))
    fail<InputError>("the model pads with id {}, but the tokenizer's vocabulary with {}",
                     padding_id(config), pad);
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
  const auto& prompts = recipe.config.prompts;
  if (!recipe.pool_prompt &&
      std::ranges::any_of(prompts, [](const auto& entry) { return !entry.second.empty(); })) {
    fail<ModelError>("a model whose pooling leaves out its prompts cannot be trained or distilled");
  }
}

}  // namespace

StartingPoint StartingPoint::read(Task task, std::string_view model, const TrainOptions& options) {
  const Settings& settings = options.settings;
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  StartingPoint start{.head = head_for(task), .new_encoder = options.config.has_value()};
  if (task == Task::embed && !options.config) {
    EmbeddingFiles found(*files, settings);
    start.spec = std::move(found.tokenizer);
    start.embedding = std::move(found.recipe);
    start.checkpoint = found.checkpoint.read();
  } else {
    const std::filesystem::path folder = find_encoder_folder(*files);
    start.spec = load_tokenizer_spec(*files, folder);
    if (options.config) start.checkpoint.config = *options.config;
    if (!options.config) start.checkpoint = find_checkpoint(*files, folder).read();
  }
  if (task == Task::embed && options.config) {
    start.embedding.emplace().pooling =
        settings.pooling.empty() ? std::vector{Pooling::mean} : settings.pooling;
    if (settings.normalize != false) start.embedding->modules.emplace_back(NormalizeModule{});
  }
  start.revision = files->source().get().revision;
  start.checkpoint.config.validate();
  start.was_masked_lm = start.checkpoint.has(Head::masked_lm);
  return start;
}

void StartingPoint::drop_head() {
  StoredTensors tensors = checkpoint.weights.stored();
  std::erase_if(tensors, [](const auto& entry) { return belongs_to_head(entry.first); });
  checkpoint.weights = {checkpoint.weights.source(), std::move(tensors)};
  new_head = true;
}

void StartingPoint::finish(Task task, std::optional<std::size_t> length,
                           const TrainOptions& options) {
  MPNetConfig& config = checkpoint.config;
  if (task == Task::distill)
    saved_dropout = {config.hidden_dropout_prob, config.attention_probs_dropout_prob};
  // Dropout changes the size of the vectors, which shifts a number though it rarely does a class.
  if (options.dropout || task == Task::regress || task == Task::distill) {
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = options.dropout.value_or(0);
    config.classifier_dropout.reset();
  }
  if (std::max({config.hidden_dropout_prob, config.attention_probs_dropout_prob,
                config.classifier_dropout.value_or(0)}) >= 1) {
    fail<InputError>("a dropout of 1 leaves nothing to learn from");
  }
  drop_stale_fields(config);
  require_same_in_transformers(config, head);

  max_length = choose_max_length(config, length, spec.model_max_length);
  if (spec.model_max_length != static_cast<double>(max_length))
    set_published_length(spec, max_length);
  if (task == Task::answer && !length) max_length = std::min(max_length, kAnswerWindow);
  if (embedding) finish_recipe(*embedding, max_length);
  tokenizer = std::make_shared<Tokenizer>(std::move(spec));
  if (new_encoder && takes_corpus(task)) require_matching_vocabulary(*tokenizer, config);
  require_vectors_for(*tokenizer, config);
}

StartingPoint StartingPoint::load(Task task, const Examples& examples, const LabelNames& labels,
                                  const TrainOptions& options) {
  constexpr std::size_t kPretrainingLength = 128;  // Most of BERT's steps were of this length too.
  StartingPoint start = read(task, options.model, options);
  MPNetConfig& config = start.checkpoint.config;
  if (!start.embedding && !keeps_head(task, start.checkpoint, examples, labels)) {
    describe_new_head(task, labels, config);
    start.drop_head();
  }
  if (task == Task::regress) config.problem_type = ProblemType::regression;
  if (start.embedding)
    start.embedding->config.similarity = Similarity::cosine;  // As the losses have it.

  std::optional<std::size_t> length = start.embedding && !options.config
                                          ? start.embedding->max_length
                                          : options.settings.max_length;
  if (task == Task::pretrain && options.config && !length)
    length = std::min(kPretrainingLength, longest_sequence(config));
  start.finish(task, length, options);
  return start;
}

}  // namespace mpnet

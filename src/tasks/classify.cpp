#include <algorithm>

#include "base/fail.h"
#include "model/losses.h"
#include "tasks/classifier_model.h"
#include "tasks/plan.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

// sentence-transformers has kept a cross-encoder's last function in three places.
bool declares_raw_scores(const Json& cross_encoder, const Json& config) {
  for (const Json& field :
       {cross_encoder["activation_fn"], config["sentence_transformers"]["activation_fn"],
        config["sbert_ce_default_activation_function"]}) {
    if (!field) continue;
    const auto name = field.as<std::string>();
    if (!name.ends_with(".Identity") && !name.ends_with(".Sigmoid"))
      field.reject("Identity or Sigmoid");
    return name.ends_with(".Identity");
  }
  return false;
}

std::string default_prompt(const Json& cross_encoder) {
  const auto name = cross_encoder["default_prompt_name"].optional<std::string>();
  return name ? cross_encoder["prompts"][*name].as<std::string>() : "";
}

class HeadClassifier final : public TextClassifier::Model {
 public:
  HeadClassifier(Engine engine, const Settings& settings, ModelFiles& files,
                 const Json& config_file)
      : model_(TextNetwork::load(std::move(engine), files, settings, Head::sequence)) {
    const MPNetConfig& config = model_->network.config();
    labels = config.labels();
    problem_type = config.problem_type.value_or(problem_type);
    // A plain classifier's cached copy need not say whether the hub has this file.
    const char* const name = "config_sentence_transformers.json";
    const Json cross_encoder = Json::read_if_any(
        labels.size() == 1 || files.holds(name) ? files.find(name) : std::nullopt);
    prompt = settings.prompt ? *settings.prompt : default_prompt(cross_encoder);
    if (labels.size() == 1 && problem_type != ProblemType::regression) {
      problem_type = declares_raw_scores(cross_encoder, config_file)
                         ? ProblemType::regression
                         : ProblemType::multi_label_classification;
    }
  }

  Matrix logits(const Texts& first, const Texts* second,
                const ClassifyOptions& options) const override {
    Matrix result(first.size(), labels.size());
    const auto plan_for = [&](std::size_t i) {
      Plan plan = plan_of(first[i], second == nullptr ? std::nullopt : std::optional((*second)[i]),
                          options);
      plan.take = [row = result.row(i)](std::size_t, std::span<const float> values) {
        std::ranges::copy(values, row.begin());
      };
      return plan;
    };
    run_plans(*model_, first.size(), second == nullptr ? "text" : "pair", plan_for,
              options.on_progress);
    return result;
  }

  InputSize measure(std::string_view first, std::optional<std::string_view> second,
                    const ClassifyOptions& options) const override {
    return size_of(*model_, plan_of(first, second, options));
  }

  TextModel body() const override { return TextModel(model_); }

 private:
  Plan plan_of(std::string_view first, std::optional<std::string_view> second,
               const ClassifyOptions& options) const {
    const std::string prompted = prompt.empty() ? "" : prompt + std::string(first);
    Plan plan;
    plan.add_whole(encode(model_->tokenizer, {prompt.empty() ? first : prompted, second},
                          {.max_length = model_->max_length,
                           .truncate_left = options.truncate_left,
                           .offsets = OffsetUnit::none}));
    return plan;
  }

  std::shared_ptr<const TextNetwork> model_;
};

Matrix scores_of(const TextClassifier::Model& model, const Texts& first, const Texts* second,
                 const ClassifyOptions& options) {
  Matrix scores = model.logits(first, second, options);
  for (std::size_t r = 0; r < scores.rows() && !options.raw_scores; ++r)
    model.to_probabilities(scores.row(r));
  return scores;
}

}  // namespace

void TextClassifier::Model::to_probabilities(std::span<float> logits) const {
  if (problem_type == ProblemType::single_label_classification) softmax(logits);
  if (problem_type == ProblemType::multi_label_classification)
    std::ranges::transform(logits, logits.begin(), sigmoid);
}

TextClassifier::TextClassifier(std::string_view model, const Settings& settings) {
  Engine engine(settings, use_by_task(Head::sequence));
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  const std::filesystem::path folder = find_encoder_folder(*files);
  const Json config = find_config(*files, folder);
  const bool declared = declares(read_config(config), Head::sequence);
  if (files->holds(kSetFitHead) || (!declared && files->find(kSetFitHead))) {
    model_ = load_setfit(model, settings, *files);
    find_weights(*files, folder);  // So that the source covers the body too.
  } else {
    model_ = std::make_shared<HeadClassifier>(std::move(engine), settings, *files, config);
  }
  TextModel::operator=(model_->body());
  source_ = files->source();
}

Matrix TextClassifier::classify(const Texts& texts, const ClassifyOptions& options) const {
  return scores_of(*model_, texts, nullptr, options);
}

Matrix TextClassifier::classify_pairs(const Texts& first, const Texts& second,
                                      const ClassifyOptions& options) const {
  require_pairs(first.size(), second.size());
  return scores_of(*model_, first, &second, options);
}

std::vector<Scored> TextClassifier::rerank(std::string_view query, const Texts& documents,
                                           const ClassifyOptions& options) const {
  if (labels().size() != 1) {
    fail<ModelError>(
        "a reranker gives a pair one score, but this model has {} labels; classify the pairs "
        "instead",
        labels().size());
  }
  const Matrix logits = model_->logits(std::vector(documents.size(), query), &documents, options);
  return rank(logits.values(), options.raw_scores);
}

// By the logits, which still differ where their sigmoids have rounded to 1.
std::vector<Scored> TextClassifier::rank(std::span<const float> logits, bool raw_scores) const {
  std::vector<Scored> ranking = top_k(logits, logits.size());
  for (Scored& document : ranking) {
    if (!raw_scores) model_->to_probabilities({&document.score, 1});
  }
  return ranking;
}

std::vector<Scored> TextClassifier::decide(std::span<const float> scores, bool raw_scores) const {
  if (problem_type() == ProblemType::single_label_classification || scores.size() == 1)
    return top_k(scores, 1);
  std::vector<Scored> chosen = top_k(scores, scores.size());
  if (problem_type() == ProblemType::regression) {
    std::ranges::sort(chosen, {}, &Scored::index);
  } else {
    std::erase_if(chosen, [&](Scored label) { return label.score <= (raw_scores ? 0 : 0.5F); });
  }
  return chosen;
}

InputSize TextClassifier::measure(std::string_view first, std::optional<std::string_view> second,
                                  const ClassifyOptions& options) const {
  return model_->measure(first, second, options);
}

const std::string& TextClassifier::prompt() const { return model_->prompt; }
const std::vector<std::string>& TextClassifier::labels() const { return model_->labels; }
ProblemType TextClassifier::problem_type() const { return model_->problem_type; }

}  // namespace mpnet

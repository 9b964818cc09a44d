#include <charconv>
#include <numeric>

#include "base/fail.h"
#include "io/json.h"
#include "io/logistic_head.h"
#include "model/losses.h"
#include "mpnet/text_embedding.h"
#include "tasks/classifier_model.h"

namespace mpnet {
namespace {

Settings with_normalization(Settings settings, const Json& config) {
  if (!settings.normalize && config["normalize_embeddings"].value_or(false))
    settings.normalize = true;
  return settings;
}

EmbedOptions for_body(bool pairs, const ClassifyOptions& options) {
  if (pairs) fail<InputError>("a SetFit model classifies single texts, not pairs");
  return {.truncate_left = options.truncate_left, .on_progress = options.on_progress};
}

class SetFitClassifier final : public TextClassifier::Model {
 public:
  SetFitClassifier(std::string_view model, const Settings& settings,
                   const std::filesystem::path& head, const Json& config)
      : head_(LogisticHead::read(head)), body_(model, with_normalization(settings, config)) {
    for (const std::vector<double>& row : head_.weights) {
      if (row.empty() || row.size() == body_.dimension()) continue;
      fail<ModelError>("{} takes {} values, but the model's vectors have {}", head.string(),
                       row.size(), body_.dimension());
    }
    if (head_.kind == LogisticHead::Kind::multi_label)
      problem_type = ProblemType::multi_label_classification;
    labels = head_.classes;
    const std::vector<Json> names = config["labels"].items();
    if (!head_.classes_are_numbers || names.empty()) return;
    for (std::string& label : labels) {
      std::size_t index = names.size();
      std::from_chars(label.data(), label.data() + label.size(), index);
      if (index >= names.size()) config["labels"].reject("a list with a name for class " + label);
      label = names[index].is_string() ? names[index].as<std::string>()
                                       : fmt::to_string(names[index].as<double>());
    }
  }

  Matrix logits(const Texts& texts, const Texts* second,
                const ClassifyOptions& options) const override {
    const Matrix vectors = body_.embed(texts, for_body(second != nullptr, options));
    Matrix result(texts.size(), labels.size());
    for (std::size_t r = 0; r < texts.size(); ++r) {
      for (std::size_t c = 0; c < labels.size(); ++c) {
        const std::vector<double>& weights = head_.weights[c];
        result.row(r)[c] = static_cast<float>(std::transform_reduce(
            weights.begin(), weights.end(), vectors.row(r).begin(), head_.intercepts[c]));
      }
    }
    return result;
  }

  InputSize measure(std::string_view text, std::optional<std::string_view> second,
                    const ClassifyOptions& options) const override {
    return body_.measure(text, for_body(second.has_value(), options));
  }

  TextModel body() const override { return body_; }

  void to_probabilities(std::span<float> logits) const override {
    if (head_.kind == LogisticHead::Kind::one_against_the_rest) {
      for (float& logit : logits)
        logit = static_cast<float>(-binary_cross_entropy(logit, 1));  // log sigmoid
    }
    Model::to_probabilities(logits);
  }

 private:
  LogisticHead head_;
  TextEmbedding body_;
};

}  // namespace

std::shared_ptr<const TextClassifier::Model> load_setfit(std::string_view model,
                                                         const Settings& settings,
                                                         ModelFiles& files) {
  return std::make_shared<SetFitClassifier>(model, settings, files.require(kSetFitHead),
                                            Json::read_if_any(files.find(kSetFitConfig)));
}

}  // namespace mpnet

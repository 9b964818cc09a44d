#pragma once

#include "hub/model_files.h"
#include "mpnet/tasks.h"

namespace mpnet {

/// A way from texts to a score for each label.
class TextClassifier::Model {
 public:
  virtual ~Model() = default;

  /// `second` is null for single texts.
  virtual Matrix logits(const Texts& first, const Texts* second,
                        const ClassifyOptions& options) const = 0;
  virtual InputSize measure(std::string_view first, std::optional<std::string_view> second,
                            const ClassifyOptions& options) const = 0;
  virtual TextModel body() const = 0;
  virtual void to_probabilities(std::span<float> logits) const;

  std::string prompt;
  std::vector<std::string> labels;
  ProblemType problem_type = ProblemType::single_label_classification;
};

inline constexpr const char* kSetFitHead = "model_head.pkl";
inline constexpr const char* kSetFitConfig = "config_setfit.json";

/// `files` are those of `model`, and have kSetFitHead.
std::shared_ptr<const TextClassifier::Model> load_setfit(std::string_view model,
                                                         const Settings& settings,
                                                         ModelFiles& files);

}  // namespace mpnet

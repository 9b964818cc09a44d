#include "train/remarks.h"

#include "tasks/examples.h"
#include "tasks/labels.h"
#include "train/counted.h"

namespace mpnet {
namespace {

constexpr std::size_t kShownLabels = 8;

std::string data_remark(Task task, const Examples& examples, const TrainingSet& set,
                        const MPNetConfig& config) {
  const std::string_view form = form_of(task, examples[0]);
  std::string text = counted(examples.size(), "example");
  if (!form.empty()) text += fmt::format(", each {}", form);
  if (set.loss == Loss::contrast)
    text += " and, in the first, " + counted(examples[0].texts.size() - 2, "negative");
  if (task != Task::classify && task != Task::tag) return text;
  const std::vector<std::string> labels = config.labels();
  return fmt::format("{}, with {} of {}: {}", text,
                     task == Task::tag          ? "tags out"
                     : set.loss == Loss::labels ? "any number"
                                                : "one",
                     counted(labels.size(), "label"), short_list(labels, kShownLabels));
}

// A class with a single example among far larger ones is often a misspelling.
std::vector<std::string> lone_labels(const TrainingSet& set, const MPNetConfig& config) {
  constexpr std::size_t kFarLarger = 5;
  std::vector<std::size_t> counts(config.num_labels);
  for (const Sample& sample : set.samples) {
    for (const std::size_t label : sample.targets) ++counts.at(label);
  }
  std::vector<std::string> lone;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 1 && set.size() >= kFarLarger * counts.size()) lone.push_back(config.label(i));
  }
  return lone;
}

}  // namespace

std::vector<std::string> remarks_on(Task task, const Examples& examples, const StartingPoint& start,
                                    const TrainingSet& set, const Batches& batches,
                                    const Recipe& recipe, const TrainOptions& options) {
  const std::string rates =
      options.freeze_encoder || recipe.head_rate == recipe.encoder_rate
          ? fmt::to_string(recipe.head_rate)
          : fmt::format("{}, and {} for the head", recipe.encoder_rate, recipe.head_rate);
  std::vector<std::string> remarks{
      set.corpus ? set.corpus->remark() : data_remark(task, examples, set, start.checkpoint.config),
      fmt::format("{} in batches of up to {}, at a rate of {}", counted(recipe.steps, "step"),
                  batches.size(), rates)};
  if (task == Task::classify) {
    if (const auto lone = lone_labels(set, start.checkpoint.config); !lone.empty())
      remarks.push_back("only one example has the label " + short_list(lone, kShownLabels));
  }
  if (!start.embedding && !start.new_head && task != Task::distill)
    remarks.emplace_back("training goes on from the model's own head");
  if (task == Task::distill && !start.embedding && start.checkpoint.config.num_labels == 1 &&
      !set.pairs)
    remarks.emplace_back("if the teacher is a reranker, it needs pairs: sentence1 and sentence2");
  if (recipe.head_first)
    remarks.emplace_back("first the head alone is fitted to the encoder's vectors");
  if (set.truncated > 0) {
    remarks.push_back(fmt::format("{} had a text cut to fit {} tokens",
                                  counted(set.truncated, "example"), start.max_length));
  }
  if (batches.left_out() > 0) {
    remarks.push_back(fmt::format(
        "an epoch leaves out some {}, for want of another that shares no text with them",
        counted(batches.left_out(), "pair")));
  }
  if (set.loss == Loss::cosine && (set.score_offset != 0 || set.score_unit != 1)) {
    remarks.push_back(fmt::format("scores from {} to {} stand for cosines from 0 to 1",
                                  set.score_offset, set.score_offset + set.score_unit));
  }
  return remarks;
}

}  // namespace mpnet

#include <algorithm>
#include <cmath>

#include "mpnet/tasks.h"
#include "tasks/evaluation.h"
#include "tasks/labels.h"
#include "tasks/metrics.h"

namespace mpnet {
namespace {

// Single texts or pairs, as the first record has them.
class Inputs {
 public:
  void add(const EvaluationCall& call, const Record& record) {
    if (first_.empty())
      paired_ = call.data.second_column ||
                (!call.data.reading.column && !record.has("text") && record.has("sentence2"));
    first_.push_back(record.text(call.first(paired_ ? "sentence1" : "text")));
    if (paired_) second_.push_back(record.text(call.second("sentence2")));
  }

  Matrix scores(const TextClassifier& model, const ClassifyOptions& options) const {
    return paired_ ? model.classify_pairs(first_, second_, options)
                   : model.classify(first_, options);
  }

 private:
  bool paired_ = false;
  std::vector<std::string> first_;
  std::vector<std::string> second_;
};

// Lists of a 0 or a 1 for every label become lists of the labels' names.
void decode_if_indicators(WrittenLabels& written, const std::vector<std::string>& names) {
  const std::string digits[] = {"0", "1"};
  const auto is_whole = [&](const auto& labels) { return labels.size() == names.size(); };
  if (!std::ranges::all_of(written, is_whole) || !all_among(written, digits)) return;
  for (std::vector<std::string>& labels : written) {
    std::vector<std::string> present;
    for (std::size_t id = 0; id < names.size(); ++id) {
      if (labels[id] == "1") present.push_back(names[id]);
    }
    labels = std::move(present);
  }
}

}  // namespace

Evaluation evaluate_classify(const EvaluationCall& call) {
  Inputs inputs;
  WrittenLabels written;
  WrittenLabels spelt_out;
  call.read([&](const Record& record) {
    inputs.add(call, record);
    const std::string field =
        call.label(!record.has("label") && record.has("labels") ? "labels" : "label");
    written.push_back(record.is_list(field) ? record.names(field)
                                            : std::vector{record.name(field)});
    if (!call.data.label_column && record.has("label_text") && !record.is_list("label_text"))
      spelt_out.push_back({record.name("label_text")});
  });
  const TextClassifier model(call.model, call.settings);
  const std::vector<std::string>& names = model.labels();
  if (model.problem_type() == ProblemType::regression)
    fail<InputError>("this model gives numbers rather than classes; evaluate it with regress");
  const bool several = model.problem_type() == ProblemType::multi_label_classification;
  // A model may number its classes in another order than the file does.
  if (spelt_out.size() == written.size() && all_among(spelt_out, names)) {
    written = spelt_out;
  } else if (several) {
    decode_if_indicators(written, names);
  }
  const std::vector<std::vector<std::size_t>> actual = label_ids(written, names);
  for (std::size_t r = 0; r < actual.size() && !several; ++r) {
    if (actual[r].size() != 1)
      fail<InputError>("record {}: it has {} labels, but this model gives one", r + 1,
                       actual[r].size());
  }

  const Matrix scores = inputs.scores(model, {.on_progress = call.on_progress});
  std::vector<Overlap> by_label(names.size());
  Overlap all;
  double correct = 0;
  for (std::size_t r = 0; r < actual.size(); ++r) {
    const std::size_t best = top_k(scores.row(r), 1)[0].index;
    bool agree = true;
    for (std::size_t id = 0; id < names.size(); ++id) {
      const bool predicted = several ? scores.row(r)[id] > 0.5F : id == best;
      const bool is_actual = std::ranges::count(actual[r], id) > 0;
      by_label[id].add(predicted, is_actual);
      all.add(predicted, is_actual);
      agree = agree && predicted == is_actual;
    }
    correct += agree ? 1 : 0;
  }
  // Like scikit-learn, this leaves out a class that occurs on neither side.
  if (!several)
    std::erase_if(by_label,
                  [](const Overlap& label) { return label.predicted + label.actual == 0; });
  double macro = 0;
  for (const Overlap& label : by_label) macro += label.f1() / static_cast<double>(by_label.size());
  const double accuracy = correct / static_cast<double>(actual.size());
  if (several)
    return {actual.size(), {{"micro_f1", all.f1()}, {"macro_f1", macro}, {"accuracy", accuracy}}};
  return {actual.size(), {{"accuracy", accuracy}, {"macro_f1", macro}}};
}

Evaluation evaluate_regress(const EvaluationCall& call) {
  Inputs inputs;
  std::vector<double> actual;
  call.read([&](const Record& record) {
    inputs.add(call, record);
    actual.push_back(
        record.number(call.label(!record.has("score") && record.has("label") ? "label" : "score")));
  });
  const TextClassifier model(call.model, call.settings);
  if (model.labels().size() != 1)
    fail<InputError>("regress needs a model with one output, but this has {}",
                     model.labels().size());
  const Matrix scores = inputs.scores(model, {.on_progress = call.on_progress});
  const std::vector<double> predicted(scores.values().begin(), scores.values().end());
  double squares = 0;
  for (std::size_t r = 0; r < actual.size(); ++r)
    squares += (predicted[r] - actual[r]) * (predicted[r] - actual[r]);
  return {actual.size(),
          {{"spearman", spearman(predicted, actual)},
           {"pearson", pearson(predicted, actual)},
           {"mse", squares / static_cast<double>(actual.size())}}};
}

Evaluation evaluate_choose(const EvaluationCall& call) {
  std::vector<ChoiceQuestion> questions;
  std::vector<std::size_t> actual;
  call.read([&](const Record& record) {
    questions.push_back({record.text(call.first("prompt")), record.names(call.second("choices"))});
    const double label = record.number(call.label("label"));
    const std::size_t count = questions.back().choices.size();
    if (label < 0 || label >= static_cast<double>(count) || label != std::floor(label)) {
      fail<InputError>("the label is {}, but there are {} choices, counted from 0", label, count);
    }
    actual.push_back(static_cast<std::size_t>(label));
  });
  const auto probabilities =
      MultipleChooser(call.model, call.settings).choose(questions, call.on_progress);
  double correct = 0;
  for (std::size_t r = 0; r < actual.size(); ++r)
    correct += top_k(probabilities[r], 1)[0].index == actual[r] ? 1 : 0;
  return {actual.size(), {{"accuracy", correct / static_cast<double>(actual.size())}}};
}

}  // namespace mpnet

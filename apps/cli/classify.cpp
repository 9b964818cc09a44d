// The commands that score whole texts: classify, rerank and choose.

#include <fmt/format.h>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

std::vector<ChoiceQuestion> gather_questions(const Arguments& arguments) {
  const std::vector<std::string>& texts = arguments.texts;
  if (texts_are_arguments(arguments)) {
    if (texts.size() < 3) throw UsageError("choose needs a prompt and at least two choices");
    return {{texts[0], {texts.begin() + 1, texts.end()}}};
  }
  std::vector<ChoiceQuestion> questions;
  gather_records(arguments, [&](const Record& record) {
    questions.push_back({record.text(arguments.reading.column.value_or("prompt")),
                         record.names(arguments.second_column.value_or("choices"))});
  });
  return questions;
}

}  // namespace

void classify(const Arguments& arguments) {
  Results results(arguments);
  const bool paired = arguments.pair || arguments.second_column;
  const Pairs inputs = paired ? gather_pairs(arguments) : Pairs{gather_texts(arguments), {}};
  const TextClassifier model(arguments.model, arguments.settings);
  Watcher watcher("classifying");
  const ClassifyOptions options{arguments.raw_scores, watcher.callback()};
  const Matrix scores = paired ? model.classify_pairs(inputs.first, inputs.second, options)
                               : model.classify(inputs.first, options);
  watcher.finish(arguments.settings.max_length);

  for (std::size_t r = 0; r < scores.rows(); ++r) {
    JsonObject labels = JsonObject::array();
    std::string plain;
    for (const auto [index, score] : arguments.top_k
                                         ? top_k(scores.row(r), *arguments.top_k)
                                         : model.decide(scores.row(r), arguments.raw_scores)) {
      labels.push_back({{"label", model.labels()[index]}, {"score", shortest(score)}});
      plain += fmt::format("{}{}\t{:.4f}", plain.empty() ? "" : "\t",
                           printable(model.labels()[index]), score);
    }
    JsonObject result =
        labels.empty() ? JsonObject{{"label", nullptr}, {"score", nullptr}} : labels[0];
    result["labels"] = std::move(labels);
    results.add(result, plain + '\n');
  }
  results.finish();
}

void rerank(const Arguments& arguments) {
  Results results(arguments);
  const std::vector<std::string> documents = gather_texts(arguments);
  const TextClassifier model(arguments.model, arguments.settings);
  Watcher watcher("reranking");
  std::vector<Scored> ranking =
      model.rerank(arguments.query, documents, {arguments.raw_scores, watcher.callback()});
  watcher.finish(arguments.settings.max_length);

  ranking.resize(std::min(ranking.size(), arguments.top_k.value_or(ranking.size())));
  for (const auto [index, score] : ranking) {
    results.add({{"index", index}, {"score", shortest(score)}, {"text", documents[index]}},
                fmt::format("{}\t{:.4f}\t{}\n", index, score, printable(documents[index])));
  }
  results.finish();
}

void choose(const Arguments& arguments) {
  Results results(arguments);
  const std::vector<ChoiceQuestion> questions = gather_questions(arguments);
  const MultipleChooser model(arguments.model, arguments.settings);
  Watcher watcher("choosing");
  const std::vector<std::vector<float>> probabilities = model.choose(questions, watcher.callback());
  watcher.finish(arguments.settings.max_length);

  for (std::size_t q = 0; q < questions.size(); ++q) {
    const auto [index, score] = top_k(probabilities[q], 1)[0];
    const std::string& choice = questions[q].choices[index];
    JsonObject result{{"index", index}, {"choice", choice}, {"score", shortest(score)}};
    for (const float probability : probabilities[q])
      result["scores"].push_back(shortest(probability));
    results.add(result, fmt::format("{}\t{:.4f}\t{}\n", index, score, printable(choice)));
  }
  results.finish();
}

}  // namespace mpnet::cli

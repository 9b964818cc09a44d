// The commands that score whole texts: classify, rerank and choose.

#include <fmt/format.h>

#include "job.h"
#include "spreadsheet.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

// A row is a prompt and then its choices.
Table choice_table(const Arguments& arguments) {
  if (texts_are_arguments(arguments)) {
    if (arguments.texts.size() < 3)
      throw UsageError("choose needs a prompt and at least two choices");
    return Table::of_rows({Row{arguments.texts}});
  }
  return record_table(arguments, "prompt", [&](const Record& record, const std::string& prompt) {
    std::vector<std::string> texts = record.names(arguments.second_column.value_or("choices"));
    texts.insert(texts.begin(), record.text(prompt));
    return texts;
  });
}

void show_labels(const TextClassifier& model, std::span<const Scored> chosen, const Row& row,
                 Lines& lines) {
  if (!lines.json()) {
    lines.start_plain(row);
    for (const Scored& label : chosen) {
      lines.add_plain(fmt::format("{}{}\t{:.4f}", &label == chosen.data() ? "" : "\t",
                                  printable(model.labels()[label.index]), label.score));
    }
    return lines.add_plain("\n");
  }
  JsonObject labels = labels_json(model, chosen);
  JsonObject result =
      labels.empty() ? JsonObject{{"label", nullptr}, {"score", nullptr}} : labels[0];
  result["labels"] = std::move(labels);
  lines.add(row.id, result);
}

Cells label_cells(const TextClassifier& model, std::span<const Scored> chosen) {
  std::string labels;
  std::string scores;
  for (const Scored& label : chosen) {
    const char* const separator = &label == chosen.data() ? "" : "|";
    labels += separator + model.labels()[label.index];
    scores += fmt::format("{}{}", separator, label.score);
  }
  return {{"predicted_label", labels}, {"predicted_score", scores}};
}

void show_choice(const std::vector<std::vector<float>>& probabilities, std::size_t i,
                 const Row& row, std::size_t /*number*/, Lines& lines) {
  const auto choices = std::span(row.texts).subspan(1);
  if (lines.json()) return lines.add(row.id, choice_json(probabilities[i], choices));
  const auto [index, score] = top_k(probabilities[i], 1)[0];
  lines.start_plain(row);
  lines.add_plain(fmt::format("{}\t{:.4f}\t{}\n", index, score, printable(choices[index])));
}

}  // namespace

void classify(const Arguments& arguments) {
  const bool paired = arguments.pair || arguments.second_column;
  const bool csv = output_extension(arguments) == ".csv";
  const Table table = paired ? pair_table(arguments) : text_table(arguments);
  Job job(arguments, "classifying", csv ? with_all_columns(table) : table,
          csv ? arguments.output.value_or("") : results_path(arguments));
  const TextClassifier model(arguments.model, arguments.settings);
  job.run(
      model,
      [&](const Work::Group& group) {
        const ClassifyOptions options{arguments.raw_scores, group.on_progress};
        return paired ? model.classify_pairs(texts_at(group.rows), texts_at(group.rows, 1), options)
                      : model.classify(texts_at(group.rows), options);
      },
      [&](const Matrix& scores, std::size_t i, const Row& row, std::size_t number, Lines& lines) {
        const std::vector<Scored> chosen = arguments.top_k
                                               ? top_k(scores.row(i), *arguments.top_k)
                                               : model.decide(scores.row(i), arguments.raw_scores);
        csv ? append_csv(row, number, label_cells(model, chosen), lines.text())
            : show_labels(model, chosen, row, lines);
      });
}

void rerank(const Arguments& arguments) {
  Results results(arguments);
  const std::vector<Row> rows = read_rows(text_table(arguments));
  const TextClassifier model(arguments.model, arguments.settings);
  Watcher watcher("reranking");
  std::vector<Scored> ranking =
      model.rerank(arguments.query, texts_at(rows), {arguments.raw_scores, watcher.callback()});
  watcher.finish(arguments.settings.max_length);

  ranking.resize(std::min(ranking.size(), arguments.top_k.value_or(ranking.size())));
  for (Lines lines = results.lines(); const auto [index, score] : ranking) {
    const std::string& text = rows[index].texts[0];
    if (lines.json()) {
      lines.add(rows[index].id, {{"index", index}, {"score", shortest(score)}, {"text", text}});
    } else {
      lines.start_plain(rows[index], index);
      lines.add_plain(fmt::format("{:.4f}\t{}\n", score, printable(text)));
    }
  }
  results.finish();
}

void choose(const Arguments& arguments) {
  Job job(arguments, "choosing", choice_table(arguments), results_path(arguments));
  const MultipleChooser model(arguments.model, arguments.settings);
  const auto compute = [&](const Work::Group& group) {
    std::vector<ChoiceQuestion> questions;
    for (const Row& row : group.rows)
      questions.push_back({row.texts[0], {row.texts.begin() + 1, row.texts.end()}});
    return model.choose(questions, group.on_progress);
  };
  job.run(model, compute, show_choice);
}

}  // namespace mpnet::cli

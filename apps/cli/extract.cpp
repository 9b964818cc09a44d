// The commands that point into a text: tag, answer and fill-mask. Their plain lines start with the
// input's index or id, since an input may have any number of them.

#include <fmt/format.h>

#include "job.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

std::string plain_span(const TextSpan& span, float score, std::string_view fields) {
  return fmt::format("{}-{}\t{:.4f}\t{}\n", span.characters.begin, span.characters.end, score,
                     fields);
}

// A row is a question and its context.
Table question_table(const Arguments& arguments) {
  if (!arguments.context && !arguments.context_file)
    return pair_table(arguments, "question", "context");
  if (arguments.context && arguments.context_file)
    throw UsageError("give --context or --context-file, not both");
  refuse_to_overwrite(arguments, arguments.context_file);
  const std::string context =
      arguments.context_file ? read_whole_text(*arguments.context_file, arguments.reading.encoding)
                             : arguments.context.value_or("");
  Table table = text_table(arguments);
  if (table.rows) {
    std::vector<Row> rows = *table.rows;
    for (Row& row : rows) row.texts.push_back(context);
    return Table::of_rows(std::move(rows));
  }
  table.texts_of = [context, question = table.texts_of](const Record& record) {
    return std::vector{question(record)[0], context};
  };
  return table;
}

void show_entities(const std::vector<std::vector<Entity>>& found, std::size_t i, const Row& row,
                   std::size_t number, Lines& lines) {
  if (lines.json()) return lines.add(row.id, entities_json(found[i]));
  for (const auto& [label, score, span] : found[i]) {
    lines.start_plain(row, number);
    lines.add_plain(plain_span(span, score, printable(label) + '\t' + printable(span.text)));
  }
}

void show_answers(const std::vector<std::vector<Answer>>& found, std::size_t i, const Row& row,
                  std::size_t number, Lines& lines) {
  if (lines.json()) return lines.add(row.id, answers_json(found[i]));
  for (const auto& [span, score] : found[i]) {
    lines.start_plain(row, number);
    lines.add_plain(span ? plain_span(*span, score, printable(span->text))
                         : fmt::format("-\t{:.4f}\t(no answer)\n", score));
  }
}

void show_masks(const std::vector<std::vector<MaskFill>>& found, std::size_t i, const Row& row,
                std::size_t number, Lines& lines) {
  if (lines.json()) return lines.add(row.id, masks_json(found[i]));
  for (const MaskFill& fill : found[i]) {
    for (const MaskFill::Candidate& candidate : fill.candidates) {
      lines.start_plain(row, number);
      lines.add_plain(plain_span(fill.mask, candidate.score, printable(candidate.text)));
    }
  }
}

}  // namespace

void tag(const Arguments& arguments) {
  Job job(arguments, "tagging", text_table(arguments), results_path(arguments));
  const Tagger model(arguments.model, arguments.settings);
  const auto compute = [&](const Work::Group& group) {
    return model.tag(texts_at(group.rows), {arguments.settings.stride, group.on_progress});
  };
  job.run(model, compute, show_entities);
}

void answer(const Arguments& arguments) {
  Job job(arguments, "answering", question_table(arguments), results_path(arguments));
  const QuestionAnswerer model(arguments.model, arguments.settings);
  const auto compute = [&](const Work::Group& group) {
    return model.answer(
        texts_at(group.rows), texts_at(group.rows, 1),
        {arguments.top_k.value_or(1), !arguments.always_answer, arguments.max_answer_length,
         arguments.settings.stride, group.on_progress});
  };
  job.run(model, compute, show_answers);
}

void fill_mask(const Arguments& arguments) {
  Job job(arguments, "filling", text_table(arguments), results_path(arguments));
  const MaskFiller model(arguments.model, arguments.settings);
  const auto compute = [&](const Work::Group& group) {
    return model.fill_mask(texts_at(group.rows),
                           {arguments.top_k.value_or(FillOptions{}.top_k), group.on_progress});
  };
  job.run(model, compute, show_masks);
}

}  // namespace mpnet::cli

// The commands that point into a text: tag, answer and fill-mask. Their plain lines start with the
// input's index, since an input may have any number of them.

#include <fmt/format.h>

#include "job.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

JsonObject with_place(JsonObject object, const TextSpan& span) {
  object["start"] = span.characters.begin;
  object["end"] = span.characters.end;
  return object;
}

std::string plain_line(std::size_t input, const TextSpan& span, float score,
                       std::string_view fields) {
  return fmt::format("{}\t{}-{}\t{:.4f}\t{}\n", input, span.characters.begin, span.characters.end,
                     score, fields);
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
  JsonObject entities = JsonObject::array();
  for (const auto& [label, score, span] : found[i]) {
    if (lines.json()) {
      entities.push_back(
          with_place({{"label", label}, {"score", shortest(score)}, {"text", span.text}}, span));
    } else {
      lines.add_plain(
          plain_line(number, span, score, printable(label) + '\t' + printable(span.text)));
    }
  }
  if (lines.json()) lines.add(row.id, {{"entities", std::move(entities)}});
}

void show_answers(const std::vector<std::vector<Answer>>& found, std::size_t i, const Row& row,
                  std::size_t number, Lines& lines) {
  JsonObject answers;
  for (const auto& [span, score] : found[i]) {
    if (!lines.json()) {
      lines.add_plain(span ? plain_line(number, *span, score, printable(span->text))
                           : fmt::format("{}\t-\t{:.4f}\t(no answer)\n", number, score));
    } else if (span) {
      answers.push_back(with_place({{"answer", span->text}, {"score", shortest(score)}}, *span));
    } else {
      answers.push_back(
          {{"answer", nullptr}, {"score", shortest(score)}, {"start", nullptr}, {"end", nullptr}});
    }
  }
  if (!lines.json()) return;
  JsonObject result = answers[0];
  result["answers"] = std::move(answers);
  lines.add(row.id, result);
}

void show_masks(const std::vector<std::vector<MaskFill>>& found, std::size_t i, const Row& row,
                std::size_t number, Lines& lines) {
  JsonObject masks;
  for (const MaskFill& fill : found[i]) {
    JsonObject mask = with_place(JsonObject::object(), fill.mask);
    for (const auto& [id, token, text, score] : fill.candidates) {
      if (lines.json()) {
        mask["candidates"].push_back(
            {{"text", text}, {"score", shortest(score)}, {"token", token}, {"id", id}});
      } else {
        lines.add_plain(plain_line(number, fill.mask, score, printable(text)));
      }
    }
    masks.push_back(std::move(mask));
  }
  if (lines.json()) lines.add(row.id, {{"masks", std::move(masks)}});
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

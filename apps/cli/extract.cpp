// The commands that point into a text: tag, answer and fill-mask. Their plain lines start with the
// input's index, since an input may have any number of them.

#include <fmt/format.h>

#include "report.h"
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

std::optional<std::string> shared_context(const Arguments& arguments) {
  if (!arguments.context_file) return arguments.context;
  if (arguments.context) throw UsageError("give --context or --context-file, not both");
  return read_whole_text(*arguments.context_file);
}

}  // namespace

void tag(const Arguments& arguments) {
  Results results(arguments);
  const std::vector<std::string> texts = gather_texts(arguments);
  const Tagger model(arguments.model, arguments.settings);
  const auto found = model.tag(texts, {arguments.stride, Watcher("tagging").callback()});

  for (std::size_t i = 0; i < texts.size(); ++i) {
    JsonObject entities = JsonObject::array();
    std::string plain;
    for (const auto& [label, score, span] : found[i]) {
      entities.push_back(
          with_place({{"label", label}, {"score", shortest(score)}, {"text", span.text}}, span));
      plain += plain_line(i, span, score, printable(label) + '\t' + printable(span.text));
    }
    results.add({{"entities", std::move(entities)}}, plain);
  }
  results.finish();
}

void answer(const Arguments& arguments) {
  Results results(arguments);
  const std::optional<std::string> context = shared_context(arguments);
  const Pairs inputs =
      context ? Pairs{gather_texts(arguments), {}} : gather_pairs(arguments, "question", "context");
  const Texts contexts = context
                             ? Texts(std::vector<std::string_view>(inputs.first.size(), *context))
                             : Texts(inputs.second);
  const QuestionAnswerer model(arguments.model, arguments.settings);
  Watcher watcher("answering");
  const auto found =
      model.answer(inputs.first, contexts,
                   {arguments.top_k.value_or(1), !arguments.always_answer,
                    arguments.max_answer_length, arguments.stride, watcher.callback()});
  watcher.finish(std::nullopt);

  for (std::size_t i = 0; i < found.size(); ++i) {
    JsonObject answers;
    std::string plain;
    for (const auto& [span, score] : found[i]) {
      answers.push_back(
          span ? with_place({{"answer", span->text}, {"score", shortest(score)}}, *span)
               : JsonObject{{"answer", nullptr},
                            {"score", shortest(score)},
                            {"start", nullptr},
                            {"end", nullptr}});
      plain += span ? plain_line(i, *span, score, printable(span->text))
                    : fmt::format("{}\t-\t{:.4f}\t(no answer)\n", i, score);
    }
    JsonObject result = answers[0];
    result["answers"] = std::move(answers);
    results.add(result, plain);
  }
  results.finish();
}

void fill_mask(const Arguments& arguments) {
  Results results(arguments);
  const std::vector<std::string> texts = gather_texts(arguments);
  const MaskFiller model(arguments.model, arguments.settings);
  const auto found = model.fill_mask(
      texts, {arguments.top_k.value_or(FillOptions{}.top_k), Watcher("filling").callback()});

  for (std::size_t i = 0; i < texts.size(); ++i) {
    JsonObject masks;
    std::string plain;
    for (const MaskFill& fill : found[i]) {
      JsonObject mask = with_place(JsonObject::object(), fill.mask);
      for (const auto& [id, token, text, score] : fill.candidates) {
        mask["candidates"].push_back(
            {{"text", text}, {"score", shortest(score)}, {"token", token}, {"id", id}});
        plain += plain_line(i, fill.mask, score, printable(text));
      }
      masks.push_back(std::move(mask));
    }
    results.add({{"masks", std::move(masks)}}, plain);
  }
  results.finish();
}

}  // namespace mpnet::cli

#include <fmt/format.h>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {

void similarity(const Arguments& arguments) {
  const std::vector<Row> rows = read_rows(text_table(arguments));
  const std::vector<std::string_view> texts = texts_at(rows);
  if (texts.size() < 2)
    throw UsageError("similarity needs a text and at least one to compare it with");
  const TextEmbedding model(arguments.model, arguments.settings);
  Watcher watcher("embedding");
  const Matrix vectors =
      model.embed(texts, {.prompt_name = arguments.prompt_name, .on_progress = watcher.callback()});
  watcher.finish(model.max_length());
  const Matrix scores = model.similarity(vectors.view().slice(0, 1), vectors);

  Results results(arguments);
  Lines lines = results.lines();
  for (std::size_t i = 1; i < texts.size(); ++i) {
    const float score = scores.row(0)[i];
    if (lines.json()) {
      lines.add(rows[i].id, {{"score", shortest(score)}, {"text", texts[i]}});
    } else if (output_is_terminal()) {
      lines.add_plain(fmt::format("{: .4f}  {}\n", score, printable(texts[i])));
    } else {
      lines.add_plain(fmt::format("{}\n", score));
    }
  }
  results.finish();
}

}  // namespace mpnet::cli

#include <fmt/format.h>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {

void similarity(const Arguments& arguments) {
  const std::vector<std::string> texts = gather_texts(arguments);
  if (texts.size() < 2)
    throw UsageError("similarity needs a text and at least one to compare it with");
  const TextEmbedding model(arguments.model, arguments.settings);
  const Matrix vectors = embed_and_report(arguments, model, texts);
  const Matrix scores = model.similarity(vectors.view().slice(0, 1), vectors);

  for (std::size_t i = 1; i < texts.size(); ++i) {
    const float score = scores.row(0)[i];
    if (arguments.json) {
      print(json_line({{"score", shortest(score)}, {"text", texts[i]}}));
    } else if (output_is_terminal()) {
      print(fmt::format("{: .4f}  {}\n", score, printable(texts[i])));
    } else {
      print(fmt::format("{}\n", score));
    }
  }
}

}  // namespace mpnet::cli

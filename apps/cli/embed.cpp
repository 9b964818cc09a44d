#include <fmt/ranges.h>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {
namespace {

std::string abridged(std::span<const float> vector) {
  constexpr std::size_t kShown = 3;  // At each end.
  if (vector.size() <= 2 * kShown) return fmt::format("[{: .6f}]\n", fmt::join(vector, ", "));
  return fmt::format("[{: .6f}, ..., {: .6f}]  ({} values)\n",
                     fmt::join(vector.first(kShown), ", "), fmt::join(vector.last(kShown), ", "),
                     vector.size());
}

}  // namespace

void embed(const Arguments& arguments) {
  refuse_to_overwrite_input(arguments);
  const VectorFile output(arguments.output.value_or("-"));
  const std::vector<std::string> texts = gather_texts(arguments);
  const TextEmbedding model(arguments.model, arguments.settings);
  const Matrix vectors = embed_and_report(arguments, model, texts);

  if (arguments.output || arguments.json || !output_is_terminal()) return output.write(vectors);
  for (std::size_t r = 0; r < vectors.rows(); ++r) print(abridged(vectors.row(r)));
}

}  // namespace mpnet::cli

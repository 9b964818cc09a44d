#include <fmt/ranges.h>

#include "commands.h"
#include "console.h"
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

void refuse_to_overwrite_input(const Arguments& arguments) {
  if (!arguments.output || !arguments.texts.empty()) return;
  const std::string input = arguments.input.value_or("-");
  std::error_code absent;
  if (std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, *arguments.output, absent)) {
    throw InputError(*arguments.output + " is the input, which the vectors would overwrite");
  }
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

void download(const Arguments& arguments) {
  print(TextEmbedding::download(arguments.model, arguments.settings).string() + '\n');
}

}  // namespace mpnet::cli

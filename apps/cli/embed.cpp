#include <fmt/ranges.h>

#include "job.h"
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
  const std::string output = arguments.output.value_or("-");
  check_vector_output(output);
  Job job(arguments, "embedding", text_table(arguments), output);
  const TextEmbedding model(arguments.model, arguments.settings);
  const EmbedFileOptions options{{.prompt_name = arguments.prompt_name}, arguments.chunks};
  if (arguments.output || arguments.json || arguments.chunks || !output_is_terminal())
    return job.run([&](const FileJob& files) { return embed_file(model, files, options); },
                   model.max_length());

  job.run(
      model,
      [&](const Work::Group& group) {
        return model.embed(texts_at(group.rows), {.prompt_name = arguments.prompt_name,
                                                  .on_progress = group.on_progress});
      },
      [](const Matrix& vectors, std::size_t i, const Row&, std::size_t, Lines& lines) {
        lines.add_plain(abridged(vectors.row(i)));
      });
}

}  // namespace mpnet::cli

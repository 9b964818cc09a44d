#include <mpnet/mpnet.h>

#include <algorithm>

#include "base/utf8.h"
#include "io/npy.h"
#include "readers.h"

namespace mpnet::fuzz {
namespace {

// Each byte of the part "options" chooses one of them, and 0 or no byte leaves it unset.
class Chooser {
 public:
  explicit Chooser(std::string_view bytes) : bytes_(bytes) {}

  template <class T>
  std::optional<T> among(std::initializer_list<T> values) {
    const unsigned char byte = next_ < bytes_.size() ? bytes_[next_++] : 0;
    return byte == 0 ? std::nullopt : std::optional(values.begin()[byte % values.size()]);
  }

 private:
  std::string_view bytes_;
  std::size_t next_ = 0;
};

ExampleOptions options_from(Chooser choose) {
  return {.reading = {.column = choose.among<std::string>({"text", "id,text", "2"}),
                      .encoding = choose.among<std::string>({"cp1252", "gbk", "utf-16le"}),
                      .delimiter = choose.among({',', ';', '\t', '"'}),
                      .header_line = choose.among<std::size_t>({0, 1, 2}),
                      .quotes = choose.among({true, false}),
                      .short_rows = choose.among({true, false}),
                      .decimal = choose.among({',', '.'})},
          .label_column = choose.among<std::string>({"id", "a,b"}),
          .label_separator = choose.among({'|', ','})};
}

void read_as_texts(const std::filesystem::path& path, const ReadOptions& options) {
  const std::vector<std::string> texts = read_texts(path, options);
  for (const std::string& text : texts)
    require(first_invalid_utf8(text) == text.size(), "texts are UTF-8");

  RowReader reader(Table::of_texts(path, options));
  std::size_t skipped = 0;
  while (reader.skip()) ++skipped;
  require(skipped == texts.size(), "a resumed job counts the same rows");
}

}  // namespace

void read_table(const Input& input) {
  const std::filesystem::path folder = input.as_folder();
  const ExampleOptions options = options_from(Chooser(input["options"]));
  for (const auto& part : input.parts()) {
    if (part.first == "options") continue;
    const std::filesystem::path path = folder / part.first;
    allow_refusal([&] { read_as_texts(path, options.reading); });
    for (const Task task : {Task::classify, Task::regress, Task::tag, Task::answer, Task::choose,
                            Task::embed, Task::distill}) {
      allow_refusal([&] { read_examples(task, path, options); });
    }
  }
}

void read_vectors(const Input& input) {
  const NpyVectors file(input.as_folder() / "npy");
  const Settings settings{.threads = 1};
  const MatrixView query(file.vectors.values().data(),
                         std::min<std::size_t>(file.vectors.rows(), 1), file.vectors.columns());
  search(query, file.vectors, 3, Similarity::cosine, settings);
}

}  // namespace mpnet::fuzz

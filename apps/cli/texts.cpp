#include "texts.h"

#include <unistd.h>

#include <ranges>

namespace mpnet::cli {
namespace {

// A forgotten -i would give the result for a file's name, and maybe in place of a whole index.
void refuse_paths(const Arguments& arguments) {
  for (const std::filesystem::path text : arguments.texts) {
    std::error_code absent;
    if (!(text.has_extension() || arguments.output) || !exists(text, absent)) continue;
    throw UsageError(text.string() + " is a " + (is_directory(text, absent) ? "folder" : "file") +
                     "; read it with -i, or put -- before it if you mean its name as a text");
  }
}

}  // namespace

bool texts_are_arguments(const Arguments& arguments) {
  if (arguments.input && !arguments.texts.empty())
    throw UsageError("give texts as arguments or with -i, not both");
  if (!arguments.flags_ended) refuse_paths(arguments);
  return !arguments.texts.empty();
}

std::string input_path(const Arguments& arguments) {
  if (!arguments.input && isatty(STDIN_FILENO) != 0) {
    throw UsageError("no texts: give them as arguments, with -i FILE, or through a pipe");
  }
  return arguments.input.value_or("-");
}

std::vector<Row> argument_rows(const Arguments& arguments) {
  return {std::from_range, std::views::transform(arguments.texts, [](const std::string& text) {
            return Row{{text}};
          })};
}

Table text_table(const Arguments& arguments) {
  if (!texts_are_arguments(arguments))
    return Table::of_texts(input_path(arguments), arguments.reading);
  return Table::of_rows(argument_rows(arguments));
}

Table record_table(
    const Arguments& arguments, const char* first,
    std::function<std::vector<std::string>(const Record&, const std::string&)> texts_of) {
  const std::string column = arguments.reading.column.value_or(first);
  return {input_path(arguments),
          arguments.reading,
          {column},
          [column, texts_of = std::move(texts_of)](const Record& record) {
            return texts_of(record, column);
          }};
}

Table pair_table(const Arguments& arguments, const char* first, const char* second) {
  if (!texts_are_arguments(arguments)) {
    return record_table(arguments, first,
                        [&arguments, second](const Record& record, const auto& column) {
                          return std::vector{record.text(column),
                                             record.text(arguments.second_column.value_or(second))};
                        });
  }
  const std::vector<std::string>& texts = arguments.texts;
  if (texts.size() % 2 != 0)
    throw UsageError("the texts come in pairs, but the last has no partner");
  std::vector<Row> rows;
  for (std::size_t i = 0; i < texts.size(); i += 2) rows.push_back({{texts[i], texts[i + 1]}});
  return Table::of_rows(std::move(rows));
}

std::vector<std::string_view> texts_at(std::span<const Row> rows, std::size_t place) {
  std::vector<std::string_view> texts(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) texts[i] = rows[i].texts[place];
  return texts;
}

ExampleOptions example_options(const Arguments& arguments) {
  return {arguments.reading, arguments.second_column, arguments.label_column,
          arguments.negative_column, arguments.label_separator};
}

void refuse_to_overwrite(const Arguments& arguments, const std::optional<std::string>& input) {
  std::error_code absent;
  if (arguments.output && input &&
      std::filesystem::equivalent(input == "-" ? "/dev/stdin" : *input, *arguments.output,
                                  absent)) {
    throw InputError(*arguments.output + " is the input, which the results would overwrite");
  }
}

}  // namespace mpnet::cli

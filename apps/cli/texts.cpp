#include "texts.h"

#include <unistd.h>

namespace mpnet::cli {

bool texts_are_arguments(const Arguments& arguments) {
  if (arguments.input && !arguments.texts.empty())
    throw UsageError("give texts as arguments or with -i, not both");
  return !arguments.texts.empty();
}

std::string input_path(const Arguments& arguments) {
  if (!arguments.input && isatty(STDIN_FILENO) != 0) {
    throw UsageError("no texts: give them as arguments, with -i FILE, or through a pipe");
  }
  return arguments.input.value_or("-");
}

std::vector<std::string> gather_texts(const Arguments& arguments) {
  return texts_are_arguments(arguments) ? arguments.texts
                                        : read_texts(input_path(arguments), arguments.reading);
}

void gather_records(const Arguments& arguments, const std::function<void(const Record&)>& visit) {
  for_each_record(input_path(arguments), arguments.reading.format, visit);
}

Pairs gather_pairs(const Arguments& arguments, const char* first, const char* second) {
  Pairs pairs;
  if (!texts_are_arguments(arguments)) {
    gather_records(arguments, [&](const Record& record) {
      pairs.first.push_back(record.text(arguments.reading.column.value_or(first)));
      pairs.second.push_back(record.text(arguments.second_column.value_or(second)));
    });
  }
  if (arguments.texts.size() % 2 != 0)
    throw UsageError("the texts come in pairs, but the last has no partner");
  for (std::size_t i = 0; i < arguments.texts.size(); ++i)
    (i % 2 == 0 ? pairs.first : pairs.second).push_back(arguments.texts[i]);
  return pairs;
}

void refuse_to_overwrite_input(const Arguments& arguments) {
  if (!arguments.output) return;
  std::vector<std::string> inputs{arguments.context_file.value_or("")};
  if (arguments.texts.empty()) inputs.push_back(arguments.input.value_or("-"));
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, *arguments.output,
                                    absent)) {
      throw InputError(*arguments.output + " is the input, which the results would overwrite");
    }
  }
}

}  // namespace mpnet::cli

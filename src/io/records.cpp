#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/extension.h"
#include "io/lines.h"
#include "mpnet/files.h"

namespace mpnet {
namespace {

std::optional<TextFormat> stated_format(const std::filesystem::path& path,
                                        const ReadOptions& options) {
  if (options.format) return options.format;
  const std::string extension = extension_of(path);
  if (extension.empty()) return options.column ? std::optional(TextFormat::jsonl) : std::nullopt;
  if (extension == ".jsonl" || extension == ".ndjson") return TextFormat::jsonl;
  if (extension == ".txt") return TextFormat::txt;
  fail<InputError>(
      "{}: texts are read from .txt or .jsonl; if this is one of them, say so with --input-format",
      path.string());
}

// Throws InputError with the cause alone.
std::string text_of_record(std::string_view line, const std::string& column) {
  nlohmann::json record;
  try {
    record = nlohmann::json::parse(line);
  } catch (const nlohmann::json::parse_error& error) {
    fail<InputError>("not valid JSON at byte {}; each line must hold one whole object", error.byte);
  } catch (const nlohmann::json::out_of_range&) {
    fail<InputError>("a number is too large");
  }
  if (!record.is_object())
    fail<InputError>("expected a JSON object, but found {}", record.type_name());
  const auto field = record.find(column);
  if (field == record.end()) {
    std::vector<std::string> fields;
    for (const auto& item : record.items()) fields.push_back(item.key());
    fail<InputError>("no field \"{}\" among {}; name the text's field with --column", column,
                     fields);
  }
  if (!field->is_string()) {
    fail<InputError>("field \"{}\" should be a string, but is {}", column, field->type_name());
  }
  return std::move(field->get_ref<std::string&>());
}

}  // namespace

std::vector<std::string> read_texts(const std::filesystem::path& path, const ReadOptions& options) {
  File file = path == "-" ? File::standard_input() : File(path, "rbe");
  const std::optional<TextFormat> format = stated_format(path, options);
  if (format == TextFormat::txt && options.column) {
    fail<InputError>("{} is read as plain lines, which have no --column; try --input-format jsonl",
                     file.name());
  }

  const std::string column = options.column.value_or("text");
  std::vector<std::string> texts;
  for_each_line(file, [&](std::string_view line, std::size_t number) {
    if (!format && number == 1 && line.starts_with('{') && nlohmann::json::accept(line)) {
      fail<InputError>(
          "{}, line 1: this is a JSON object; give --input-format jsonl, or txt to take each line "
          "as it is",
          file.name());
    }
    if (format != TextFormat::jsonl) {
      texts.emplace_back(line);
    } else if (line.find_first_not_of(" \t\r") != std::string_view::npos) {
      try {
        texts.push_back(text_of_record(line, column));
      } catch (const InputError& error) {
        fail<InputError>("{}, line {}: {}", file.name(), number, error.what());
      }
    }
  });
  return texts;
}

}  // namespace mpnet

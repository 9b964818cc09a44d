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

// Its errors give the cause alone.
class JsonRecord final : public Record {
 public:
  explicit JsonRecord(std::string_view line) {
    try {
      record_ = nlohmann::json::parse(line);
    } catch (const nlohmann::json::parse_error& error) {
      fail<InputError>("not valid JSON at byte {}; each line must hold one whole object",
                       error.byte);
    } catch (const nlohmann::json::out_of_range&) {
      fail<InputError>("a number is too large");
    }
    if (!record_.is_object())
      fail<InputError>("expected a JSON object, but found {}", record_.type_name());
  }

  bool has(const std::string& field) const override { return record_.contains(field); }
  bool is_list(const std::string& field) const override { return at(field).is_array(); }

  std::string text(const std::string& field) const override {
    if (!at(field).is_string()) reject(field, at(field), "a string");
    return at(field).get<std::string>();
  }

  double number(const std::string& field) const override {
    if (!at(field).is_number()) reject(field, at(field), "a number");
    return at(field).get<double>();
  }

  std::string name(const std::string& field) const override { return name_of(field, at(field)); }

  std::vector<std::string> names(const std::string& field) const override {
    const nlohmann::json& list = text_in(at(field));
    if (!list.is_array()) reject(field, list, "a list");
    std::vector<std::string> names;
    for (const nlohmann::json& item : list) names.push_back(name_of(field, text_in(item)));
    return names;
  }

 private:
  [[noreturn]] static void reject(const std::string& field, const nlohmann::json& value,
                                  std::string_view expected) {
    fail<InputError>("field \"{}\" should be {}, but is {}", field, expected, value.type_name());
  }

  static const nlohmann::json& text_in(const nlohmann::json& value) {
    return value.contains("text") ? value["text"] : value;
  }

  static std::string name_of(const std::string& field, const nlohmann::json& value) {
    if (value.is_string()) return value.get<std::string>();
    if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
    if (!value.is_number()) reject(field, value, "made of strings or numbers");
    return value.is_number_float() ? fmt::to_string(value.get<double>()) : value.dump();
  }

  const nlohmann::json& at(const std::string& field) const {
    if (const auto found = record_.find(field); found != record_.end()) return *found;
    std::vector<std::string> fields;
    for (const auto& item : record_.items()) fields.push_back(item.key());
    fail<InputError>("no field \"{}\" among {}; name another with --column or its like", field,
                     fields);
  }

  nlohmann::json record_;
};

File open_input(const std::filesystem::path& path) {
  return path == "-" ? File::standard_input() : File(path, "rbe");
}

void visit_records(File& file, const std::function<void(const Record&)>& visit) {
  for_each_line(file, [&](std::string_view line, std::size_t number) {
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) return;
    try {
      visit(JsonRecord(line));
    } catch (const InputError& error) {
      fail<InputError>("{}, line {}: {}", file.name(), number, error.what());
    }
  });
}

}  // namespace

void for_each_record(const std::filesystem::path& path, std::optional<TextFormat> format,
                     const std::function<void(const Record&)>& visit) {
  File file = open_input(path);
  if (stated_format(path, {.format = format}) == TextFormat::txt) {
    fail<InputError>(
        "{} is read as plain lines, but this needs records with fields; try --input-format jsonl",
        file.name());
  }
  visit_records(file, visit);
}

std::string read_whole_text(const std::filesystem::path& path) {
  File file = open_input(path);
  return for_each_line(file, [](std::string_view, std::size_t) {});
}

std::vector<std::string> read_texts(const std::filesystem::path& path, const ReadOptions& options) {
  File file = open_input(path);
  const std::optional<TextFormat> format = stated_format(path, options);
  if (format == TextFormat::txt && options.column) {
    fail<InputError>("{} is read as plain lines, which have no --column; try --input-format jsonl",
                     file.name());
  }

  std::vector<std::string> texts;
  if (format == TextFormat::jsonl) {
    const std::string column = options.column.value_or("text");
    visit_records(file, [&](const Record& record) { texts.push_back(record.text(column)); });
    return texts;
  }
  for_each_line(file, [&](std::string_view line, std::size_t number) {
    if (!format && number == 1 && line.starts_with('{') && nlohmann::json::accept(line)) {
      fail<InputError>(
          "{}, line 1: this is a JSON object; give --input-format jsonl, or txt to take each line "
          "as it is",
          file.name());
    }
    texts.emplace_back(line);
  });
  return texts;
}

}  // namespace mpnet

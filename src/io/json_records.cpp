#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/json.h"
#include "io/record_source.h"

namespace mpnet {
namespace {

using nlohmann::json;

[[noreturn]] void reject(const std::string& field, const json& value, std::string_view expected) {
  fail<InputError>("field {:?} should be {}, but is {}", field, expected, value.type_name());
}

const json& text_in(const json& value) { return value.contains("text") ? value["text"] : value; }

std::string name_of(const std::string& field, const json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  if (!value.is_number()) reject(field, value, "made of strings or numbers");
  return value.is_number_float() ? fmt::to_string(value.get<double>()) : value.dump();
}

std::vector<std::string> names_of(const std::string& field, const json& value) {
  const json& list = text_in(value);
  if (!list.is_array()) reject(field, list, "a list");
  std::vector<std::string> names;
  for (const json& item : list) names.push_back(name_of(field, text_in(item)));
  return names;
}

// A string stands for an object with that text.
class JsonRecord final : public Record {
 public:
  explicit JsonRecord(nlohmann::json value) : record_(std::move(value)) {
    if (record_.is_string()) record_ = {{"text", std::move(record_)}};
    if (!record_.is_object())
      fail<InputError>("expected a JSON object, but found {}", record_.type_name());
  }

  bool has(const std::string& field) const override {
    return record_.contains(field) || fields().find(field);
  }
  bool is_list(const std::string& field) const override { return at(field).is_array(); }

  double number(const std::string& field) const override {
    if (!at(field).is_number()) reject(field, at(field), "a number");
    return at(field).get<double>();
  }

  std::string name(const std::string& field) const override { return name_of(field, at(field)); }
  std::vector<std::string> names(const std::string& field) const override {
    return names_of(field, at(field));
  }

  std::string json(const std::string& field) const override {
    if (at(field).is_number_float() && std::abs(at(field).get<double>()) >= 0x1p53)
      fail<InputError>("field {:?} has too many digits to keep; write it as a string", field);
    return at(field).dump();
  }

 private:
  std::string one_text(const std::string& field) const override {
    if (!at(field).is_string()) reject(field, at(field), "a string");
    return at(field).get<std::string>();
  }

  const FieldNames& fields() const {
    if (fields_.size() == record_.size()) return fields_;
    std::vector<std::string> keys;
    for (const auto& item : record_.items()) keys.push_back(item.key());
    return fields_ = FieldNames(std::move(keys));
  }

  const nlohmann::json& at(const std::string& field) const {
    if (const auto found = record_.find(field); found != record_.end()) return *found;
    return *std::next(record_.begin(), static_cast<std::ptrdiff_t>(fields().require(field)));
  }

  nlohmann::json record_;
  mutable FieldNames fields_;
};

json parse(std::string_view text, std::string_view advice) {
  if (nests_too_deep(text))
    fail<InputError>("lists and objects nest more than {} deep", JsonNesting::kDeepest);
  try {
    return json::parse(text);
  } catch (const json::parse_error& error) {
    const bool surrogate = std::string_view(error.what()).contains("surrogate");
    const bool nan = text.substr(std::min(text.size(), error.byte - 1)).starts_with("NaN");
    fail<InputError>("not valid JSON at byte {} of the record{}", error.byte,
                     surrogate ? ", which escapes half of a surrogate pair"
                     : nan     ? ", since JSON has no NaN"
                               : advice);
  } catch (const json::out_of_range&) {
    fail<InputError>("a number is too large");
  }
}

class JsonSource final : public RecordSource {
 public:
  JsonSource(TextStream& stream, bool by_lines)
      : stream_(stream),
        in_array_(stream.skip_whitespace() == '['),
        by_lines_(by_lines && !in_array_) {
    if (in_array_) stream.take(1);
    if (by_lines_) stream.choose_line_ending(false);
  }

  std::optional<std::size_t> advance() override {
    if (in_array_) pass_separator();
    if (stream_.skip_whitespace() == '\0') return std::nullopt;
    const std::size_t line = stream_.line();
    text_ = by_lines_ ? stream_.next_line().value_or("") : take_value();
    return line;
  }

  const Record& record() override {
    return record_.emplace(parse(text_, by_lines_ ? "; each line must hold one whole object" : ""));
  }

 private:
  void pass_separator() {
    const bool separated = std::exchange(first_, false) || skip(',');
    if (skip(']')) {
      in_array_ = false;
      if (stream_.skip_whitespace() == '\0') return;
      stream_.fail_at(stream_.line(), "more follows the end of the JSON array");
    }
    if (stream_.skip_whitespace() == '\0')
      stream_.fail_at(stream_.line(), "the JSON array is cut off");
    if (!separated) stream_.fail_at(stream_.line(), "a comma is missing between two records");
  }

  bool skip(char expected) {
    if (stream_.skip_whitespace() != expected) return false;
    stream_.take(1);
    return true;
  }

  // It stops early at a depth that the parser will refuse.
  std::string_view take_value() {
    JsonNesting nesting;
    std::size_t at = 0;
    do {
      for (const std::string_view text = stream_.pending(); at < text.size();) {
        const char c = text[at++];
        const bool bare = nesting.depth == 0 && !nesting.quoted;
        if (bare && at > 1 && (c == ',' || c == ']' || c == '\n')) return stream_.take(at - 1);
        nesting.step(c);
        const bool closed = !bare && nesting.depth == 0 && !nesting.quoted;
        if (closed || nesting.depth > JsonNesting::kDeepest) return stream_.take(at);
      }
    } while (stream_.read_more());
    return stream_.take(at);
  }

  TextStream& stream_;
  bool in_array_;
  bool by_lines_;
  bool first_ = true;
  std::string_view text_;
  std::optional<JsonRecord> record_;
};

}  // namespace

std::unique_ptr<RecordSource> read_json_records(TextStream& stream, bool by_lines) {
  return std::make_unique<JsonSource>(stream, by_lines);
}

std::unique_ptr<Record> parse_record(std::string_view text) {
  return std::make_unique<JsonRecord>(parse(text, ""));
}

std::optional<std::vector<std::string>> names_in_json(std::string_view text) {
  if (nests_too_deep(text)) return std::nullopt;
  const json value = json::parse(text, nullptr, false);
  return text_in(value).is_array() ? std::optional(names_of("a list", value)) : std::nullopt;
}

std::string json_string(std::string_view text) {
  const auto is_alphanumeric = [](unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; };
  if (std::ranges::all_of(text, is_alphanumeric))
    return '"' + std::string(text) + '"';  // Most ids.
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace mpnet

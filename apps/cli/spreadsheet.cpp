#include "spreadsheet.h"

#include "report.h"

namespace mpnet::cli {
namespace {

// A spreadsheet would run these as formulas, unless an apostrophe comes first.
bool looks_like_formula(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  const bool signed_number = text.find_first_not_of("0123456789.,", 1) == std::string_view::npos;
  return text.find_first_of("=@") == 0 || (text.find_first_of("+-") == 0 && !signed_number);
}

// Always in quotation marks, so that a reader who expects semicolons cannot split it.
void append_cell(std::string_view text, std::string& out) {
  out += looks_like_formula(text) ? "\"'" : "\"";
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += "\",";
}

}  // namespace

// A record's last two texts are then its table's header and its own cells, as CSV. JSON has
// neither.
Table with_all_columns(Table table) {
  table.texts_of = [texts_of = table.texts_of](const Record& record) {
    std::vector<std::string> texts = texts_of(record);
    std::string names;
    std::string values;
    for (const auto& [name, value] : record.cells()) {
      append_cell(name, names);
      append_cell(value, values);
    }
    texts.insert(texts.end(), {std::move(names), std::move(values)});
    return texts;
  };
  return table;
}

void append_csv(const Row& row, std::size_t number, const Cells& results, std::string& out) {
  std::span<const std::string> texts = row.texts;
  std::string names;
  std::string values;
  if (row.line > 0) {
    names = texts[texts.size() - 2];
    values = texts.back();
    texts = texts.first(texts.size() - 2);
  }
  const auto add = [&](std::string_view name, std::string_view value) {
    append_cell(name, names);
    append_cell(value, values);
  };
  if (names.empty()) {
    add("id", row.id.empty() ? "" : plain_id(row.id));
    for (const std::string& text : texts) add(&text == texts.data() ? "text" : "second_text", text);
  }
  for (const auto& [name, value] : results) add(name, value);

  // Excel takes a file without a byte-order mark for another encoding.
  if (number == 0) out.append("\xEF\xBB\xBF").append(names, 0, names.size() - 1) += '\n';
  out.append(values, 0, values.size() - 1) += '\n';
}

}  // namespace mpnet::cli

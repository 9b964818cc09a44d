#include "io/cell_record.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace mpnet {
namespace {

// Such as 1,250 but not 0,250 or 1,25.
bool could_mark_thousands(std::string_view number, std::size_t mark) {
  const std::size_t first = number.find_first_not_of("+-");
  return mark > first && mark - first <= 3 && number[first] != '0' && number.size() == mark + 4;
}

}  // namespace

std::string CellRecord::one_text(const std::string& field) const {
  const std::size_t column = header.require(field);
  if (column < values.size()) return values[column];
  fail<InputError>("the row ends after {} of the header's {} fields, so it has no {:?}",
                   values.size(), header.size(), field);
}

std::string CellRecord::name(const std::string& field) const {
  std::string value(trimmed(one_text(field)));
  if (value.empty()) fail<InputError>("field {:?} is empty", field);
  return value;
}

std::string CellRecord::json(const std::string& field) const {
  const std::size_t column = header.require(field);
  return column < values.size() ? json_string(trimmed(values[column])) : "null";
}

std::vector<std::pair<std::string, std::string>> CellRecord::cells() const {
  std::vector<std::pair<std::string, std::string>> cells(header.size());
  for (std::size_t i = 0; i < cells.size(); ++i)
    cells[i] = {header[i], i < values.size() ? values[i] : ""};
  return cells;
}

bool CellRecord::is_list(const std::string& field) const {
  return names_in_json(one_text(field)).has_value();
}

std::vector<std::string> CellRecord::names(const std::string& field) const {
  if (auto list = names_in_json(one_text(field))) return std::move(*list);
  fail<InputError>(R"(field {:?} should be a list in JSON, such as ["a", "b"])", field);
}

double CellRecord::number(const std::string& field) const {
  const std::string written = name(field);
  std::string digits = written.substr(written.starts_with('+') ? 1 : 0);
  const std::size_t last_mark = digits.find_last_of(",.");
  if (last_mark != std::string::npos) {
    const char mark = digits[last_mark];
    const bool doubtful = could_mark_thousands(digits, last_mark);
    if (doubtful && !decimal && mark == ',') {
      fail<InputError>(
          "field {:?} is {}, whose comma could mark decimals or thousands; give --decimal , or "
          "--decimal .",
          field, written);
    }
    if (!doubtful && !decimal_stated) decimal = mark;
    // Only the user's word makes a point a mark of thousands.
    const char point = decimal_stated || (doubtful && mark == ',') ? decimal.value_or('.') : mark;
    if (doubtful || mark == point) std::erase(digits, point == '.' ? ',' : '.');
    std::ranges::replace(digits, point, '.');
    if (!doubtful && mark != point) digits.clear();
  }

  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || *end != '\0' || !std::isfinite(value))
    fail<InputError>("field {:?} should be a number, but is {:?}", field, written.substr(0, 40));
  return value;
}

}  // namespace mpnet

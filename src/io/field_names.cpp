#include <fmt/ranges.h>

#include <algorithm>

#include "base/utf8.h"
#include "io/record_source.h"

namespace mpnet {
namespace {

std::string folded(std::string_view name) { return std::string(trimmed(fold_case(name))); }

std::optional<std::size_t> place_of(const std::vector<std::string>& names,
                                    const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  if (std::find(found + 1, names.end(), name) != names.end())
    fail<InputError>("several fields are named {:?}; rename all but one", name);
  return found - names.begin();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::vector<std::string> split_names(std::string_view names, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : names)
    c == separator ? void(parts.emplace_back()) : parts.back().push_back(c);
  return parts;
}

FieldNames::FieldNames(std::vector<std::string> names)
    : names_(std::move(names)), folded_(names_.size()) {
  std::ranges::transform(names_, folded_.begin(), folded);
}

std::optional<std::size_t> FieldNames::find(const std::string& field) const {
  if (const auto exact = place_of(names_, field)) return exact;
  return place_of(folded_, folded(field));
}

std::size_t FieldNames::require(const std::string& field) const {
  if (const auto place = find(field)) return *place;
  constexpr std::size_t kLongestList = 300;
  fail<InputError>("no field {:?} among {}; name another with --column or its like", field,
                   fmt::format("{}", names_).substr(0, kLongestList));
}

std::string Record::text(const std::string& fields) const {
  if (!fields.contains(',') || has(fields)) return one_text(fields);
  std::string joined;
  for (const std::string& field : split_names(fields)) {
    const std::string part = one_text(field);
    joined.append(joined.empty() || part.empty() ? "" : " ").append(part);
  }
  return joined;
}

}  // namespace mpnet

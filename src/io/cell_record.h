#pragma once

#include "io/record_source.h"

namespace mpnet {

/// A row of a table, whose values are all written as text.
class CellRecord final : public Record {
 public:
  explicit CellRecord(FieldNames header = {}) : header(std::move(header)) {}

  bool has(const std::string& field) const override { return header.find(field).has_value(); }
  bool is_list(const std::string& field) const override;
  double number(const std::string& field) const override;
  std::string name(const std::string& field) const override;
  std::vector<std::string> names(const std::string& field) const override;
  std::string json(const std::string& field) const override;
  std::vector<std::pair<std::string, std::string>> cells() const override;

  FieldNames header;
  std::vector<std::string> values;
  /// The user's, or else the one that the numbers so far have shown.
  mutable std::optional<char> decimal;
  bool decimal_stated = false;

 private:
  std::string one_text(const std::string& field) const override;
};

}  // namespace mpnet

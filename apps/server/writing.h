#pragma once

// The large parts of answers, written straight into their text.

#include <fmt/compile.h>

#include <span>
#include <string>

#include "operation.h"

namespace mpnet::server {

/// A JSON list, whose elements `append_item(item)` adds.
template <class Items, class Append>
void append_list(const Items& items, std::string& out, const Append& append_item) {
  out += '[';
  for (bool first = true; const auto& item : items) {
    if (!std::exchange(first, false)) out += ',';
    append_item(item);
  }
  out += ']';
}

/// In digits that read back as the same bits.
inline void append_numbers(std::span<const float> values, std::string& out) {
  append_list(values, out, [&](float value) {
    char digits[24];
    out.append(digits, fmt::format_to(digits, FMT_COMPILE("{}"), value));
  });
}

inline void append_rows(const Matrix& matrix, std::string& out) {
  std::vector<std::span<const float>> rows(matrix.rows());
  for (std::size_t r = 0; r < rows.size(); ++r) rows[r] = matrix.row(r);
  append_list(rows, out, [&](std::span<const float> row) { append_numbers(row, out); });
}

inline void append_vectors(std::span<const Output> outputs, std::string& out) {
  append_list(outputs, out,
              [&](const Output& output) { append_numbers(output.values.values(), out); });
}

}  // namespace mpnet::server

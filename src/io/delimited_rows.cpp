#include "io/delimited_rows.h"

#include <algorithm>

#include "io/record_source.h"

namespace mpnet {
namespace {

// Appends what lies before the closing quotation mark, and gives the place after that.
std::size_t append_until_closed(std::string_view line, std::string& cell) {
  for (std::size_t at = 0;;) {
    const std::size_t mark = line.find('"', at);
    cell += line.substr(at, mark - at);
    if (mark == std::string_view::npos) return std::string_view::npos;
    if (!line.substr(mark).starts_with("\"\"")) return mark + 1;
    cell += '"';
    at = mark + 2;
  }
}

}  // namespace

bool DelimitedRow::blank() const {
  return std::ranges::all_of(cells, [](const std::string& cell) { return trimmed(cell).empty(); });
}

std::optional<std::string_view> DelimitedRows::next_line() {
  ++line_;
  if (next_previewed_ < previewed_.size()) return previewed_[next_previewed_++];
  if (preview_bytes_left_ == 0) return std::nullopt;
  const std::optional<std::string_view> line = stream_.next_line();
  if (!line || !preview_bytes_left_) return line;
  *preview_bytes_left_ -= std::min(*preview_bytes_left_, line->size() + 1);
  ++next_previewed_;
  return previewed_.emplace_back(*line);
}

// Reads the field at the start of `rest` if it is quoted, and leaves what follows it.
bool DelimitedRows::read_quoted(std::string_view& rest, char delimiter, DelimitedRow& row) {
  const auto after_spaces = [&](std::string_view text) {
    return text.substr(delimiter == ' ' ? 0 : std::min(text.size(), text.find_first_not_of(' ')));
  };
  std::string_view line = after_spaces(rest);
  if (quotes_ == false || !line.starts_with('"')) return false;
  line.remove_prefix(1);
  std::string cell;
  std::size_t end = append_until_closed(line, cell);
  const bool spans_lines = end == std::string_view::npos;
  while (end == std::string_view::npos && cell.size() <= kLongestRecord) {
    const std::optional<std::string_view> next = next_line();
    if (!next) break;
    end = append_until_closed(line = *next, cell += '\n');
  }

  const std::string_view after =
      end == std::string_view::npos ? "" : after_spaces(line.substr(end));
  if (end == std::string_view::npos || !(after.empty() || after.starts_with(delimiter))) {
    const bool escaped = cell.ends_with('\\');
    if (!spans_lines && !escaped && !quotes_) return false;
    row.fault =
        escaped
            ? "a backslash escapes a quotation mark; export with doubled ones instead, "
              "or give --no-quotes to keep the marks as text"
            : fmt::format(
                  "a quotation mark opens a field that does not end{}; if such marks are "
                  "plain text in this file, give --no-quotes",
                  cell.size() > kLongestRecord ? fmt::format(" within {} MB", kLongestRecord >> 20)
                                               : " with one");
  } else if (spans_lines && delimiter == '\t' && !quotes_ && cell.contains('\t')) {
    row.fault = "a quoted field here holds what could be whole rows; give --quotes or --no-quotes";
  }
  row.cells.push_back(std::move(cell));
  row.quoted = true;
  rest = row.fault.empty() ? after : "";
  return true;
}

std::optional<DelimitedRow> DelimitedRows::next(char delimiter) {
  constexpr std::size_t kMostCells = 1 << 16;
  DelimitedRow row{line_};
  std::optional<std::string_view> rest = next_line();
  if (!rest) return std::nullopt;
  row.cells.reserve(8);
  for (std::size_t bytes = 0;; rest->remove_prefix(1)) {
    if (!read_quoted(*rest, delimiter, row)) {
      row.cells.emplace_back(rest->substr(0, rest->find(delimiter)));
      rest->remove_prefix(row.cells.back().size());
    }
    if (rest->empty()) return row;
    if ((bytes += row.cells.back().size()) > kLongestRecord || row.cells.size() == kMostCells) {
      row.fault = fmt::format("this record is over the limit of {} MB or of {} fields",
                              kLongestRecord >> 20, kMostCells);
      return row;
    }
  }
}

std::vector<DelimitedRow> DelimitedRows::preview(char delimiter, std::size_t count) {
  const auto start = std::pair(line_, next_previewed_);
  preview_bytes_left_ = 1 << 20;
  std::vector<DelimitedRow> rows;
  while (rows.size() < count) {
    std::optional<DelimitedRow> row = next(delimiter);
    if (!row) break;
    rows.push_back(std::move(*row));
  }
  preview_bytes_left_.reset();
  std::tie(line_, next_previewed_) = start;
  return rows;
}

}  // namespace mpnet

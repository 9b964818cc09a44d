#include "io/table_layout.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace mpnet {
namespace {

// The first rows as one delimiter splits them.
struct Reading {
  char delimiter;
  std::vector<DelimitedRow> rows;
};

std::vector<Reading> readings_of(DelimitedRows& rows, const ReadOptions& options) {
  const std::string_view usual = options.format == TextFormat::tsv ? "\t,;|" : ",;\t|";
  const std::size_t count = kRowsToLookAt + options.header_line.value_or(0);
  std::vector<Reading> readings;
  for (const char delimiter : options.delimiter ? std::string_view(&*options.delimiter, 1) : usual)
    readings.push_back({delimiter, rows.preview(delimiter, count)});
  return readings;
}

std::size_t filled_cells(const DelimitedRow& row) {
  return std::ranges::count_if(row.cells, [](const auto& cell) { return !trimmed(cell).empty(); });
}

// Such as "Notes, exported on Monday", "# Notes, all" or Excel's "sep=,".
bool is_prose(const DelimitedRow& row) {
  const std::string& first = row.cells[0];
  const auto spaced = [](const std::string& cell) { return cell.empty() || cell.starts_with(' '); };
  const auto wordy = [](const std::string& cell) { return trimmed(cell).contains(' '); };
  return first.starts_with("# ") || first.starts_with("sep=") ||
         (row.cells.size() > 1 && std::all_of(row.cells.begin() + 1, row.cells.end(), spaced) &&
          std::ranges::any_of(row.cells, wordy));
}

bool is_number(const std::string& cell) {
  return !trimmed(cell).empty() && cell.find_first_not_of("0123456789.,- ") == std::string::npos;
}

// A row above could be the true header, and this one a record that holds a field's name. So what is
// above must be prose or clearly narrower, or else narrow and set off by an empty row.
bool has_only_a_title_above(std::span<const DelimitedRow> rows, std::size_t header) {
  const std::span above = rows.first(header);
  if (std::ranges::all_of(above, &DelimitedRow::blank)) return true;
  if (std::ranges::any_of(rows[header].cells, is_number)) return false;
  const std::size_t width = filled_cells(rows[header]);
  return std::ranges::all_of(above, [&](const DelimitedRow& row) {
    const std::size_t filled = filled_cells(row);
    return is_prose(row) || (filled <= 1 && filled < width) || filled + 2 <= width ||
           (filled <= 2 && above.back().blank());
  });
}

bool names_any(const DelimitedRow& row, std::span<const std::string> fields) {
  return std::ranges::any_of(row.cells, [&](const std::string& cell) {
    const FieldNames name({cell.substr(0, 1024)});
    return std::ranges::any_of(fields, [&](const std::string& field) {
      return name.find(field) || name.find(split_names(field)[0]);
    });
  });
}

TableLayout layout_at(const Reading& reading, const DelimitedRow& header,
                      const ReadOptions& options) {
  const bool split = header.cells.size() > 1 || options.delimiter;
  return {split ? reading.delimiter : DelimitedRows::kNoDelimiter, header.line, header.cells};
}

// The widest reading of the given line, or else of the first that is not blank.
TableLayout widest(std::span<const Reading> readings, const ReadOptions& options) {
  TableLayout best;
  for (const Reading& reading : readings) {
    const auto header = std::ranges::find_if(reading.rows, [&](const DelimitedRow& row) {
      return options.header_line ? row.line == *options.header_line : !row.blank();
    });
    if (header != reading.rows.end() && header->cells.size() > best.names.size())
      best = layout_at(reading, *header, options);
  }
  return best;
}

// The delimiter is the one that is in every row, or of several the one that splits them evenly. A
// tab wins a tie, since texts seldom hold one.
TableLayout without_header(const TextStream& stream, std::span<Reading> readings,
                           const ReadOptions& options, const std::string& field) {
  std::vector<std::pair<char, std::size_t>> even;
  bool uneven = false;
  for (auto& [delimiter, rows] : readings) {
    std::erase_if(rows, [](const DelimitedRow& row) { return row.blank() || !row.fault.empty(); });
    if (rows.empty()) continue;
    const auto [least, most] = std::ranges::minmax_element(
        rows, {}, [](const DelimitedRow& row) { return row.cells.size(); });
    if (least->cells.size() == 1 && !options.delimiter) continue;
    if (least->cells.size() == most->cells.size() || options.delimiter) {
      even.emplace(delimiter == '\t' ? even.begin() : even.end(), delimiter, rows[0].cells.size());
    } else {
      uneven = true;
    }
  }
  if (even.empty() && !uneven) return {.names = {options.column ? "1" : field}};
  if (even.empty() || (even.size() > 1 && even[0].first != '\t')) {
    stream.fail_at(1,
                   "with no header it is unclear what separates the fields; give --delimiter, or "
                   "--input-format txt to take each line as it is");
  }
  const auto [delimiter, count] = even[0];
  if (!options.column && count == 1) return {delimiter, 0, {field}};
  if (!options.column) {
    stream.fail_at(1,
                   "{:?} splits this into {} columns; give --column with the text's number, or "
                   "--input-format txt to take each line as it is",
                   delimiter, count);
  }
  TableLayout layout{delimiter};
  for (std::size_t i = 1; i <= count; ++i) layout.names.push_back(std::to_string(i));
  return layout;
}

}  // namespace

TableLayout find_layout(const TextStream& stream, DelimitedRows& rows, const ReadOptions& options,
                        std::span<const std::string> fields) {
  std::vector<Reading> readings = readings_of(rows, options);
  if (options.header_line == 0) return without_header(stream, readings, options, fields[0]);
  TableLayout first = widest(readings, options);
  if (options.header_line && first.names.empty())
    stream.fail_at(*options.header_line, "no row starts here, so it cannot be the header");
  if (options.header_line || first.names.empty()) return first;

  std::vector<TableLayout> found;
  for (const Reading& reading : readings) {
    for (std::size_t r = 0; r < reading.rows.size(); ++r) {
      if (!names_any(reading.rows[r], fields) || !has_only_a_title_above(reading.rows, r)) continue;
      found.push_back(layout_at(reading, reading.rows[r], options));
      if (reading.rows[r].cells.size() > 1) break;
    }
  }
  if (found.empty()) {
    stream.fail_at(first.header_line,
                   "no column {} among {}; name another with --column, give --header-line if the "
                   "header is further down, or --no-header if there is none",
                   fmt::format("{:?}", fmt::join(fields, " or ")),
                   fmt::format("{}", first.names).substr(0, 300));
  }
  std::ranges::stable_sort(found, {}, [](const TableLayout& layout) {
    return std::pair(layout.header_line, SIZE_MAX - layout.names.size());
  });
  for (const TableLayout& other : found) {
    if (found[0].names.size() > 1 || other.names.size() == 1) continue;
    stream.fail_at(other.header_line, "this or line {} could be the header; give --header-line",
                   found[0].header_line);
  }
  return found[0];
}

}  // namespace mpnet

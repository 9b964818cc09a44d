#include <algorithm>

#include "io/cell_record.h"
#include "io/table_layout.h"

namespace mpnet {
namespace {

class DelimitedSource final : public RecordSource {
 public:
  DelimitedSource(TextStream& stream, const ReadOptions& options,
                  std::span<const std::string> fields)
      : stream_(stream), rows_(stream, options.quotes), short_rows_(options.short_rows == true) {
    TableLayout layout = find_layout(stream, rows_, options, fields);
    delimiter_ = layout.delimiter;
    while (layout.header_line > 0) {
      const std::optional<DelimitedRow> above = rows_.next(delimiter_);
      if (above && above->line < layout.header_line) {
        if (!above->blank() && !options.header_line) header_under_title_ = layout.header_line;
        continue;
      }
      if (above && above->line == layout.header_line && above->fault.empty()) break;
      stream.fail_at(layout.header_line, "the header is inside a quotation that does not end");
    }
    widest_ = std::max(layout.names.size(), common_width());
    while (layout.names.size() > 1 && trimmed(layout.names.back()).empty()) layout.names.pop_back();
    record_.header = FieldNames(std::move(layout.names));
    record_.decimal_stated = options.decimal.has_value();
    // Spreadsheets turn to semicolons because their numbers have commas.
    record_.decimal = options.decimal || delimiter_ != ';' ? options.decimal : ',';
  }

  // An empty row is no record, unless it lies between those of a single column.
  std::optional<std::size_t> advance() override {
    const bool one_column = record_.header.size() == 1;
    while (!ahead_) {
      ahead_ = rows_.next(delimiter_);
      if (!ahead_) return std::nullopt;
      if (!ahead_->fault.empty()) stream_.fail_at(ahead_->line, "{}", ahead_->fault);
      if (!ahead_->blank() || (one_column && ahead_->quoted)) break;
      ++blanks_;
      ahead_.reset();
    }
    if (!one_column) skipped_ += std::exchange(blanks_, 0);
    if (blanks_ > 0) {
      record_.values = {""};
      return ahead_->line - blanks_--;
    }

    DelimitedRow row = *std::exchange(ahead_, std::nullopt);
    require_width(row);
    record_.values = std::move(row.cells);
    return row.line;
  }

  const Record& record() override { return record_; }

  std::vector<std::string> remarks() const override {
    std::vector<std::string> remarks;
    if (header_under_title_ > 0)
      remarks.push_back(
          fmt::format("line {} was taken as the header, under a title", header_under_title_));
    if (skipped_ > 0)
      remarks.push_back(fmt::format("{} wholly empty {} no record", skipped_,
                                    skipped_ == 1 ? "row holds" : "rows hold"));
    return remarks;
  }

 private:
  // Some programs end every row but the header with a delimiter.
  std::size_t common_width() {
    std::size_t least = SIZE_MAX;
    for (const DelimitedRow& row : rows_.preview(delimiter_, kRowsToLookAt)) {
      if (!row.blank()) least = std::min(least, row.cells.size());
    }
    return least == SIZE_MAX ? 0 : least;
  }

  // A stray delimiter or line break would shift a row's fields.
  void require_width(const DelimitedRow& row) const {
    const std::size_t expected = record_.header.size();
    const std::size_t count = row.cells.size();
    if (count < expected && !short_rows_) {
      stream_.fail_at(row.line,
                      "it has {} of the {} fields; put quotation marks around a text with a line "
                      "break, or give --short-rows if rows leave out their last fields",
                      count, expected);
    }
    const auto filled = [](const std::string& cell) { return !trimmed(cell).empty(); };
    if (count > widest_ ||
        std::ranges::any_of(std::span(row.cells).subspan(std::min(count, expected)), filled)) {
      stream_.fail_at(row.line,
                      "it has {} fields where {} are expected; put quotation marks around a text "
                      "that holds {:?}",
                      count, expected, delimiter_);
    }
  }

  TextStream& stream_;
  DelimitedRows rows_;
  bool short_rows_;
  char delimiter_;
  std::size_t widest_;  // With any empty fields at the end.
  CellRecord record_;
  std::optional<DelimitedRow> ahead_;
  std::size_t blanks_ = 0;  // Between the last record and `ahead_`.
  std::size_t skipped_ = 0;
  std::size_t header_under_title_ = 0;
};

}  // namespace

std::unique_ptr<RecordSource> read_delimited(TextStream& stream, const ReadOptions& options,
                                             std::span<const std::string> fields) {
  return std::make_unique<DelimitedSource>(stream, options, fields);
}

}  // namespace mpnet

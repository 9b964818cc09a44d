#include "io/cell_record.h"
#include "io/table_layout.h"

namespace mpnet {
namespace {

class DelimitedSource final : public RecordSource {
 public:
  DelimitedSource(TextStream& stream, const ReadOptions& options,
                  std::span<const std::string> fields)
      : stream_(stream), rows_(stream, options.quotes) {
    TableLayout layout = find_layout(stream, rows_, options, fields);
    delimiter_ = layout.delimiter;
    while (layout.header_line > 0) {
      const std::optional<DelimitedRow> above = rows_.next(delimiter_);
      if (above && above->line < layout.header_line) continue;
      if (above && above->line == layout.header_line && above->fault.empty()) break;
      stream.fail_at(layout.header_line, "the header is inside a quotation that does not end");
    }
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
      blanks_ += one_column ? 1 : 0;
      ahead_.reset();
    }
    if (blanks_ > 0) {
      record_.cells = {""};
      return ahead_->line - blanks_--;
    }

    DelimitedRow row = *std::exchange(ahead_, std::nullopt);
    while (row.cells.size() > record_.header.size() && trimmed(row.cells.back()).empty())
      row.cells.pop_back();
    if (row.cells.size() > record_.header.size()) {
      stream_.fail_at(row.line,
                      "it has {} fields where {} are expected; put quotation marks around a text "
                      "that holds {:?}",
                      row.cells.size(), record_.header.size(), delimiter_);
    }
    record_.cells = std::move(row.cells);
    return row.line;
  }

  const Record& record() override { return record_; }

 private:
  TextStream& stream_;
  DelimitedRows rows_;
  char delimiter_;
  CellRecord record_;
  std::optional<DelimitedRow> ahead_;
  std::size_t blanks_ = 0;  // Between the last record and `ahead_`.
};

}  // namespace

std::unique_ptr<RecordSource> read_delimited(TextStream& stream, const ReadOptions& options,
                                             std::span<const std::string> fields) {
  return std::make_unique<DelimitedSource>(stream, options, fields);
}

}  // namespace mpnet

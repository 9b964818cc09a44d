#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/text_stream.h"

namespace mpnet {

struct DelimitedRow {
  bool blank() const;  ///< None of its cells holds anything.

  std::size_t line = 0;
  std::vector<std::string> cells{};
  bool quoted = false;  ///< Any of them was.
  std::string fault{};  ///< If set, why the cells cannot be trusted.
};

/// Splits lines into cells, as RFC 4180 has it. A field that only starts with a quotation is taken
/// as it stands.
class DelimitedRows {
 public:
  static constexpr char kNoDelimiter = '\n';

  DelimitedRows(TextStream& stream, std::optional<bool> quotes) : stream_(stream), quotes_(quotes) {
    stream.choose_line_ending(false);
  }

  std::optional<DelimitedRow> next(char delimiter);

  /// Up to `count` rows, which `next` will still give.
  std::vector<DelimitedRow> preview(char delimiter, std::size_t count);

 private:
  std::optional<std::string_view> next_line();
  bool read_quoted(std::string_view& rest, char delimiter, DelimitedRow& row);

  TextStream& stream_;
  std::optional<bool> quotes_;
  std::size_t line_ = 1;

  std::deque<std::string> previewed_;
  std::size_t next_previewed_ = 0;
  std::optional<std::size_t> preview_bytes_left_;  // Set during a preview.
};

}  // namespace mpnet

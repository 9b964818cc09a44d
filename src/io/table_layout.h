#pragma once

#include "io/delimited_rows.h"
#include "io/record_source.h"

namespace mpnet {

inline constexpr std::size_t kRowsToLookAt = 30;

struct TableLayout {
  char delimiter = DelimitedRows::kNoDelimiter;
  std::size_t header_line = 0;  ///< 0 if it has none.
  std::vector<std::string> names{};
};

/// Finds from the first rows what the options leave open. The header is the row with one of
/// `fields`, and only a title may stand above it. Throws InputError where that is in doubt.
TableLayout find_layout(const TextStream& stream, DelimitedRows& rows, const ReadOptions& options,
                        std::span<const std::string> fields);

}  // namespace mpnet

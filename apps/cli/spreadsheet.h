#pragma once

// Results as CSV, beside the columns that they came from.

#include "commands.h"

namespace mpnet::cli {

using Cells = std::vector<std::pair<std::string, std::string>>;  ///< Names and values.

/// The same table, whose rows also carry what `append_csv` needs.
Table with_all_columns(Table table);

/// Row `number` of such a table and then its results, after the header if it is the first.
void append_csv(const Row& row, std::size_t number, const Cells& results, std::string& out);

}  // namespace mpnet::cli

#pragma once

// Where a command's inputs come from: its arguments, the input file or standard input.

#include "commands.h"

namespace mpnet::cli {

std::vector<Row> argument_rows(const Arguments& arguments);

Table text_table(const Arguments& arguments);

/// Arguments two at a time, or two fields of each record, which by default have these names.
Table pair_table(const Arguments& arguments, const char* first = "sentence1",
                 const char* second = "sentence2");

/// The records of the input file, whose first field by default has this name.
Table record_table(
    const Arguments& arguments, const char* first,
    std::function<std::vector<std::string>(const Record&, const std::string& first)> texts_of);

/// Text `place` of each row.
std::vector<std::string_view> texts_at(std::span<const Row> rows, std::size_t place = 0);

ExampleOptions example_options(const Arguments& arguments);

/// The input file, or "-". Throws if that would mean waiting for a terminal.
std::string input_path(const Arguments& arguments);

/// Throws if there are texts among the arguments and an input file too.
bool texts_are_arguments(const Arguments& arguments);

void refuse_to_overwrite(const Arguments& arguments, const std::optional<std::string>& input);

}  // namespace mpnet::cli

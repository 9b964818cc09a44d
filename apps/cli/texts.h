#pragma once

#include "commands.h"

namespace mpnet::cli {

/// From the arguments, the input file or standard input.
std::vector<std::string> gather_texts(const Arguments& arguments);

/// The records of the input file or of standard input.
void gather_records(const Arguments& arguments, const std::function<void(const Record&)>& visit);

struct Pairs {
  std::vector<std::string> first;
  std::vector<std::string> second;
};

/// Arguments two at a time, or two fields of each record, which by default have these names.
Pairs gather_pairs(const Arguments& arguments, const char* first = "sentence1",
                   const char* second = "sentence2");

/// The input file, or "-". Throws if that would mean waiting for a terminal.
std::string input_path(const Arguments& arguments);

/// Throws if there are texts among the arguments and an input file too.
bool texts_are_arguments(const Arguments& arguments);

void refuse_to_overwrite_input(const Arguments& arguments);

}  // namespace mpnet::cli

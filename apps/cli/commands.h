#pragma once

#include <mpnet/mpnet.h>

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace mpnet::cli {

/// The command line, parsed. Each command reads the fields that it has flags for.
struct Arguments {
  std::string model{kDefaultModel};
  Settings settings;
  std::optional<std::string> prompt_name;

  std::vector<std::string> texts;
  std::optional<std::string> input;
  ReadOptions reading;

  std::optional<std::string> output;
  bool json = false;

  std::optional<std::string> vectors;
  std::size_t sample = VerifyOptions{}.sample;
};

/// A wrong call that the parser could not see. The exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void embed(const Arguments& arguments);
void tokenize(const Arguments& arguments);
void similarity(const Arguments& arguments);
void verify(const Arguments& arguments);
void download(const Arguments& arguments);

}  // namespace mpnet::cli

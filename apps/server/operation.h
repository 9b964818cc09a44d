#pragma once

#include <mpnet/matrix.h>
#include <mpnet/progress.h>
#include <mpnet/text_model.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet::server {

/// A text, a pair, or a prompt and its choices.
using Input = std::vector<std::string_view>;

/// One input's result, as numbers or as JSON.
struct Output {
  Matrix values{};
  std::string json{};
};

/// One of the library's calls with its options, in the one form that the queue knows.
struct Operation {
  std::string key{};  ///< Requests with equal keys can share a batch.
  std::function<InputSize(const Input&)> measure{};
  std::function<std::vector<Output>(std::span<const Input>, const ProgressCallback&)> run{};

  // The most memory that it needs, with the result written out.
  std::size_t bytes_per_byte = 1;  ///< Of text.
  std::size_t bytes_per_token = 0;
  std::size_t bytes_per_scored = 0;
};

}  // namespace mpnet::server

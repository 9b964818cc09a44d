#include "server/batcher.h"

#include <gtest/gtest.h>

#include <future>
#include <latch>

namespace mpnet::server {
namespace {

TEST(Batcher, OneBadJobFailsNoOtherInItsBatch) {
  std::latch first_started(1);
  std::latch all_queued(1);
  std::size_t largest_batch = 0;
  const Operation echo{.run = [&](std::span<const Input> inputs, const ProgressCallback&) {
    if (inputs[0][0] == "first") first_started.count_down();
    all_queued.wait();
    largest_batch = std::max(largest_batch, inputs.size());
    std::vector<Output> outputs;
    for (const Input& input : inputs) {
      if (input[0] == "bad") throw std::range_error("");
      outputs.push_back({.json = std::string(input[0])});
    }
    return outputs;
  }};

  const std::vector<std::string> texts{"first", "before", "bad", "after"};
  std::vector<std::promise<std::string>> results(texts.size());
  Metrics metrics;
  Batcher batcher({.tokens = 100, .inputs = 100}, metrics);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto finish = [&result = results[i]](Job& job) {
      result.set_value(job.error ? "failed" : job.outputs[0].json);
    };
    batcher.submit(
        std::make_shared<Job>(Job{echo, {{texts[i]}}, {1}, [] { return false; }, finish}));
    first_started.wait();
  }
  all_queued.count_down();
  for (std::size_t i = 0; i < texts.size(); ++i)
    EXPECT_EQ(results[i].get_future().get(), texts[i] == "bad" ? "failed" : texts[i]);
  EXPECT_EQ(largest_batch, 3U);
}

}  // namespace
}  // namespace mpnet::server

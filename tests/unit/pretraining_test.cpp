#include "train/pretraining.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "base/random.h"
#include "tasks/text_network.h"

namespace mpnet {
namespace {

std::size_t any_below(std::size_t bound) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, bound));
}

// The query stream's vectors, from which the head reads each prediction.
Tensor predictions(const Network& network, const Sample& sample) {
  TokenBatch batch;
  std::vector<std::size_t> rows;
  append_window(sample.windows[0], batch, rows);
  append_two_streams(batch.ids.size(), sample.predicted, padding_id(network.config()), batch);
  return network.to_host(network.encoder().forward(batch, {.rows = rows}));
}

RC_GTEST_PROP(PermutedObjective, ATokenReachesOnlyThePredictionsAfterIt, (std::uint64_t key)) {
  static const auto model = TextNetwork::load(MPNET_TINY_MODEL, {.threads = 1}, Head::none);
  const auto any_word = [] { return static_cast<std::int32_t>(10 + any_below(150)); };
  Plan::Window window{{0}, std::vector<std::size_t>(1 + any_below(120))};
  std::iota(window.rows.begin(), window.rows.end(), 1);
  std::generate_n(std::back_inserter(window.ids), window.rows.size(), any_word);
  window.ids.push_back(2);
  Sample sample{{window}};
  permute_tokens(sample, model->tokenizer, key);
  const Tensor before = predictions(model->network, sample);

  const std::size_t changed = any_below(sample.predicted.size());
  std::int32_t& id = sample.windows[0].ids[sample.predicted[changed]];
  RC_ASSERT(static_cast<std::size_t>(id) == sample.targets[changed]);
  id = id == 20 ? 21 : 20;
  const Tensor after = predictions(model->network, sample);
  for (std::size_t t = 0; t < sample.predicted.size(); ++t)
    RC_ASSERT(std::equal(before.row(t), before.row(t + 1), after.row(t)) == (t <= changed));
}

RC_GTEST_PROP(Permuted, GivesEachIndexOnce, (std::uint64_t key)) {
  std::vector<std::uint64_t> order(1 + any_below(300));
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = permuted(i, order.size(), key);
  RC_ASSERT(order.size() < 20 || !std::ranges::is_sorted(order));
  std::ranges::sort(order);
  for (std::size_t i = 0; i < order.size(); ++i) RC_ASSERT(order[i] == i);
}

// A run that is resumed by a later version must see the same batches.
TEST(Permuted, NeverChanges) {
  EXPECT_THAT((std::vector{permuted(0, 1000, 7), permuted(1, 1000, 7), permuted(999, 1000, 8)}),
              ::testing::ElementsAre(664, 603, 673));
}

}  // namespace
}  // namespace mpnet

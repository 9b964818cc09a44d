#include <gmock/gmock.h>
#include <mpnet/mpnet.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "train/batches.h"

namespace mpnet {
namespace {

// Each text is one token.
TrainingSet pairs_of(const std::vector<std::pair<int, int>>& pairs, Loss loss) {
  TrainingSet set{loss};
  for (const auto& [anchor, positive] : pairs)
    set.samples.push_back({{{{anchor}, {0}}, {{100 + positive}, {0}}}});
  return set;
}

std::vector<std::pair<int, int>> some_pairs(int texts) {
  const auto text = rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, texts));
  auto pairs = *rc::gen::container<std::vector<std::pair<int, int>>>(rc::gen::pair(text, text));
  pairs.insert(pairs.begin(), {{-1, -1}, {-2, -2}});
  return pairs;
}

RC_GTEST_PROP(Batches, EachEpochHasEverySampleOnce, (std::uint64_t key)) {
  const TrainingSet set = pairs_of(some_pairs(5), Loss::cosine);
  const auto size = *rc::gen::inRange<std::size_t>(1, 9);
  Batches batches(set, size, key);
  for (const std::size_t epoch : {2, 0}) {
    std::multiset<std::size_t> seen;
    for (std::size_t step = 0; step < batches.steps_an_epoch(); ++step) {
      const auto& batch = batches.at(epoch * batches.steps_an_epoch() + step);
      RC_ASSERT(batch.size() <= size);
      seen.insert(batch.begin(), batch.end());
    }
    RC_ASSERT(seen.size() == set.samples.size());
    RC_ASSERT(std::set(seen.begin(), seen.end()).size() == seen.size());
  }
}

RC_GTEST_PROP(Batches, AContrastiveBatchHasNoTextTwice, (std::uint64_t key)) {
  const TrainingSet set = pairs_of(some_pairs(12), Loss::contrast);
  const auto size = *rc::gen::inRange<std::size_t>(2, 9);
  Batches batches(set, size, key);
  for (std::size_t step = 0; step < 3 * batches.steps_an_epoch(); ++step) {
    std::set<std::int32_t> texts;
    for (const std::size_t index : batches.at(step)) {
      for (const Plan::Window& window : set.samples[index].windows)
        RC_ASSERT(texts.insert(window.ids[0]).second);
    }
    RC_ASSERT(texts.size() >= 4U);
    RC_ASSERT(texts.size() <= 2 * size);
  }
}

TEST(Trainer, LearnsFromExamplesInMemory) {
  const Examples examples{{{"the ferry"}, {"sea"}}, {{"the train"}, {"city"}}};
  const std::filesystem::path folder = ::testing::TempDir() + "mpnet_trainer_test";
  Trainer trainer(
      Task::classify, {examples, examples}, folder,
      {.model = MPNET_TINY_MODEL, .max_steps = 60, .learning_rate = 1e-2, .overwrite = true});
  std::vector<double> losses;
  const TrainedModel kept =
      trainer.train({.on_step = [&](const TrainingStep& step) { losses.push_back(step.loss); }});
  EXPECT_EQ(losses.size(), 60);
  EXPECT_LT(losses.back(), losses.front() / 4);
  EXPECT_EQ(kept.evaluation.value_or(Evaluation{}).metrics.at(0).second, 1);
  EXPECT_THAT(TextClassifier(folder.native()).labels(), ::testing::ElementsAre("city", "sea"));
  std::filesystem::remove_all(folder);
}

TEST(Trainer, NamesAnExampleThatLacksWhatTheTaskNeeds) {
  const auto make = [] {
    Trainer(Task::regress, {{{.texts = {"a"}, .score = 1}, {.texts = {"b"}}}}, "unused");
  };
  EXPECT_THAT(make, ::testing::ThrowsMessage<ItemError>("example 2: it has no score"));
}

}  // namespace
}  // namespace mpnet

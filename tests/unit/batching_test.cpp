#include "runtime/batching.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>

namespace mpnet {
namespace {

using Sizes = std::vector<std::size_t>;

TEST(Batching, CoversEverySequenceWithinTheBudget) {
  EXPECT_TRUE(rc::check([] {
    const auto lengths = *rc::gen::container<Sizes>(rc::gen::inRange<std::size_t>(2, 513));
    const auto budget = *rc::gen::inRange<std::size_t>(1, 2000);
    const Sizes cuts = cut_into_batches(lengths, budget, *rc::gen::inRange<std::size_t>(1, 65));
    RC_ASSERT(cuts.front() == 0U && cuts.back() == lengths.size());
    for (std::size_t b = 0; b + 1 < cuts.size(); ++b) {
      RC_ASSERT(cuts[b] < cuts[b + 1]);
      const std::size_t tokens =
          std::accumulate(&lengths[cuts[b]], lengths.data() + cuts[b + 1], std::size_t{0});
      RC_ASSERT(tokens <= budget || cuts[b + 1] - cuts[b] == 1);
    }
  }));
}

TEST(Batching, GivesEachThreadAnEqualBatchUnlessThatWouldBeTiny) {
  EXPECT_EQ(cut_into_batches(Sizes(80, 10), 768, 4), (Sizes{0, 20, 40, 60, 80}));
  EXPECT_EQ(cut_into_batches(Sizes(8, 10), 768, 4), (Sizes{0, 8}));
}

}  // namespace
}  // namespace mpnet

#include "server/job_queue.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <map>

namespace mpnet::server {
namespace {

constexpr BatchLimit kLimit{.tokens = 768, .inputs = 50};

std::shared_ptr<Job> job_of(const std::vector<std::size_t>& tokens, const std::string& key = "") {
  return std::make_shared<Job>(
      Job{{.key = key}, std::vector<Input>(tokens.size()), tokens, [] { return false; }, {}});
}

bool holds(const std::vector<Share>& shares, const std::shared_ptr<Job>& job) {
  return std::ranges::contains(shares, job, &Share::job);
}

TEST(JobQueue, GivesEachInputOnceInOrderAndWithinTheLimits) {
  EXPECT_TRUE(rc::check([](const std::vector<std::vector<std::uint8_t>>& arrivals) {
    JobQueue queue;
    std::map<std::shared_ptr<Job>, std::size_t> done;
    const auto take = [&] {
      const std::vector<Share> shares = queue.take(kLimit);
      std::size_t inputs = 0;
      std::size_t tokens = 0;
      for (const auto& [job, begin, end] : shares) {
        RC_ASSERT(job->operation.key == shares[0].job->operation.key);
        RC_ASSERT(std::exchange(done[job], end) == begin);
        for (std::size_t i = begin; i < end; ++i, ++inputs) tokens += job->tokens[i];
      }
      RC_ASSERT(inputs > 0U && inputs <= kLimit.inputs &&
                (tokens <= kLimit.tokens || inputs == 1U));
    };
    for (const std::vector<std::uint8_t>& sizes : arrivals) {
      std::vector<std::size_t> tokens;
      tokens.reserve(sizes.size());
      for (const std::size_t size : sizes) tokens.push_back(size * size / 64);
      if (!tokens.empty())
        queue.push(done.emplace(job_of(tokens, sizes[0] % 3 == 0 ? "a" : "b"), 0).first->first);
      if (queue.jobs() > 0 && sizes.size() % 2 == 0) take();
    }
    while (queue.jobs() > 0) take();
    for (const auto& [job, inputs] : done) RC_ASSERT(inputs == job->inputs.size());
  }));
}

TEST(JobQueue, AQueryGoesAloneAheadOfACorpus) {
  JobQueue queue;
  queue.push(job_of(std::vector<std::size_t>(2000, 300)));
  queue.take(kLimit);
  const auto query = job_of({12});
  queue.push(query);
  const std::vector<Share> shares = queue.take(kLimit);
  ASSERT_EQ(shares.size(), 1U);
  EXPECT_EQ(shares[0].job, query);
}

TEST(JobQueue, NeitherQueriesNorACorpusStarve) {
  JobQueue queue;
  const auto corpus = job_of(std::vector<std::size_t>(2000, 384));
  queue.push(corpus);
  for (int round = 0; round < 100; ++round) {
    const auto query = job_of({12}, round % 2 == 0 ? "" : "other");
    queue.push(query);
    const std::vector<Share> first = queue.take(kLimit);
    queue.push(job_of({20}));
    const std::vector<Share> second = queue.take(kLimit);
    EXPECT_TRUE(holds(first, corpus) || holds(second, corpus));
    EXPECT_TRUE(holds(first, query) || holds(second, query));
    while (queue.jobs() > 1) queue.take(kLimit);
  }
}

TEST(JobQueue, DropsJobsThatAreAbandonedOrHaveFailed) {
  JobQueue queue;
  const auto abandoned = job_of({5});
  const auto failed = job_of({5});
  queue.push(abandoned);
  queue.push(failed);
  abandoned->is_abandoned = [] { return true; };
  failed->error = std::make_exception_ptr(std::range_error(""));
  EXPECT_TRUE(queue.take(kLimit).empty());
  EXPECT_EQ(queue.jobs(), 0U);
}

}  // namespace
}  // namespace mpnet::server

#include "base/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <barrier>
#include <thread>
#include <vector>

namespace mpnet {
namespace {

bool covers_nested_loops_once(ThreadPool& pool, std::size_t tasks, std::size_t count) {
  std::vector<int> visits(tasks * count);
  pool.for_each_task(tasks, [&](std::size_t task) {
    pool.for_ranges(count, 1 + task % 3, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) ++visits[task * count + i];
    });
  });
  return std::all_of(visits.begin(), visits.end(), [](int visit) { return visit == 1; });
}

// Returns only if two threads are inside the loop at once.
void meet_inside_a_loop(ThreadPool& pool) {
  std::barrier both(2);
  pool.for_ranges(2, 1, [&](std::size_t, std::size_t) { both.arrive_and_wait(); });
}

TEST(ThreadPool, CoversNestedLoopsOnce) {
  for (const std::size_t threads : {1, 2, 7, 64}) {
    ThreadPool pool(threads);
    for (const std::size_t tasks : {0, 1, 3, 40}) {
      for (const std::size_t count : {0, 1, 2, 1000})
        EXPECT_TRUE(covers_nested_loops_once(pool, tasks, count));
    }
  }
}

TEST(ThreadPool, AThreadWithNoTaskLeftHelpsTheOthers) {
  ThreadPool pool(2);
  for (const std::size_t slow_task : {0, 1}) {
    std::barrier both_started(2);
    std::atomic<int> finished = 0;
    pool.for_each_task(2, [&](std::size_t task) {
      both_started.arrive_and_wait();
      if (task == slow_task) meet_inside_a_loop(pool);
      ++finished;
    });
    EXPECT_EQ(finished, 2);
  }
}

TEST(ThreadPool, ManyCallersShareIt) {
  ThreadPool pool(3);
  std::atomic<int> failures = 0;
  std::vector<std::thread> callers(24);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int round = 0; round < 30; ++round)
        failures += covers_nested_loops_once(pool, 4, 50) ? 0 : 1;
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(failures, 0);
}

TEST(ThreadPool, AnExceptionReachesTheCallerAndLeavesItUsable) {
  ThreadPool pool(4);
  const auto task = [&](std::size_t) {
    pool.for_ranges(100, 1, [](std::size_t, std::size_t end) {
      if (end > 50) throw std::range_error("");
    });
  };
  EXPECT_THROW(pool.for_each_task(20, task), std::range_error);
  EXPECT_EQ(pool.share(), 4);
  EXPECT_TRUE(covers_nested_loops_once(pool, 5, 100));
}

TEST(ThreadPool, AForkedChildGetsThreadsOfItsOwn) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
#endif
  ThreadPool pool(2);
  meet_inside_a_loop(pool);
  const pid_t child = fork();
  if (child == 0) {
    meet_inside_a_loop(pool);
    _exit(covers_nested_loops_once(pool, 5, 100) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace mpnet

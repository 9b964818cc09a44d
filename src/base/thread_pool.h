#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "base/function_ref.h"

namespace mpnet {

/// Runs loops on the calling thread and on whichever of the pool's threads are free.
///
/// Loops nest: while there are tasks to take, each thread runs a whole one with no barrier, and a
/// thread that finds none left joins the inner loops of those still running. Any number of threads
/// may call at once. Idle threads spin briefly and then sleep, and a forked child gets new ones.
/// The first exception from a body cancels the rest of its loop, inner loops too, and reaches the
/// caller.
class ThreadPool {
 public:
  using RangeBody = FunctionRef<void(std::size_t begin, std::size_t end)>;

  static constexpr std::size_t kMostThreads = 1024;

  /// `threads` counts the caller. `check_interrupt` is called before each task and each loop.
  explicit ThreadPool(std::size_t threads, std::function<void()> check_interrupt = {});
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  std::size_t size() const { return size_; }

  /// How many threads a loop that starts now can expect to get. A hint for cutting up work.
  std::size_t share() const;

  /// Throws if the caller's work is no longer wanted.
  void check_interrupt() const;

  /// Runs long tasks, one at a time on each thread, starting them in order.
  void for_each_task(std::size_t count, FunctionRef<void(std::size_t)> task);

  /// Covers [0, count) with ranges that start long, for locality, and shrink to `grain`, so that
  /// the threads finish together.
  void for_ranges(std::size_t count, std::size_t grain, RangeBody body);

 private:
  class Crew;

  Crew& crew();

  std::size_t size_;
  std::function<void()> check_interrupt_;
  std::atomic<Crew*> crew_;
};

}  // namespace mpnet

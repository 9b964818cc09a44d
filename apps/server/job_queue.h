#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <vector>

#include "operation.h"

namespace mpnet::server {

/// One request's inputs on their way through the model.
struct Job {
  Operation operation;
  std::vector<Input> inputs;
  std::vector<std::size_t> tokens;  ///< For each input.
  std::function<bool()> is_abandoned;
  std::function<void(Job&)> finish;  ///< Once, unless it is abandoned.

  std::vector<Output> outputs{};
  std::exception_ptr error{};
  std::chrono::steady_clock::duration computing{};  ///< The time of the batches that it was in.
};

/// The inputs [begin, end) of a job.
struct Share {
  std::shared_ptr<Job> job;
  std::size_t begin;
  std::size_t end;
};

struct BatchLimit {
  std::size_t tokens;
  std::size_t inputs;
};

/// Decides what goes into each batch. The jobs with the least left go first, so a query never waits
/// for a corpus. The oldest is in at least every other batch, so none starves.
class JobQueue {
 public:
  void push(std::shared_ptr<Job> job);

  /// Shares with equal keys, within the limit unless they are a single input. A job's shares come
  /// in order. Jobs that are abandoned or have failed are dropped.
  std::vector<Share> take(BatchLimit limit);

  void drop_unwanted();

  std::size_t jobs() const { return entries_.size(); }
  std::size_t inputs() const;
  std::size_t tokens() const;

 private:
  struct Entry {
    std::shared_ptr<Job> job;
    std::size_t next;
    std::size_t tokens_left;
  };

  std::vector<Entry> entries_;  // The oldest first.
  bool oldest_was_skipped_ = false;
};

}  // namespace mpnet::server

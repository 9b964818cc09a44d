#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "job_queue.h"
#include "metrics.h"

namespace mpnet::server {

/// A thread that runs whatever is queued, a batch at a time, and finishes the jobs.
class Batcher {
 public:
  Batcher(BatchLimit limit, Metrics& metrics);

  void submit(std::shared_ptr<Job> job);
  std::size_t queued_tokens();

 private:
  void work(const std::stop_token& stop);
  void run(std::span<const Share> shares);
  void compute(std::span<const Share> shares);
  void report_size();

  const BatchLimit limit_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  JobQueue queue_;
  std::size_t reported_inputs_ = 0;
  std::jthread thread_;
};

}  // namespace mpnet::server

#include "batcher.h"

#include <algorithm>
#include <utility>

#include "http.h"

namespace mpnet::server {
namespace {

struct Abandoned {};

}  // namespace

Batcher::Batcher(BatchLimit limit, Metrics& metrics)
    : limit_(limit),
      metrics_(metrics),
      thread_([this](const std::stop_token& stop) { work(stop); }) {
  metrics.add_to_gauge("te_queue_size", 0);
}

void Batcher::submit(std::shared_ptr<Job> job) {
  job->outputs.resize(job->inputs.size());
  {
    const std::lock_guard lock(mutex_);
    queue_.drop_unwanted();
    queue_.push(std::move(job));
    report_size();
  }
  wake_.notify_one();
}

std::size_t Batcher::queued_tokens() {
  const std::lock_guard lock(mutex_);
  queue_.drop_unwanted();
  return queue_.tokens();
}

void Batcher::report_size() {
  const std::size_t before = std::exchange(reported_inputs_, queue_.inputs());
  metrics_.add_to_gauge("te_queue_size", static_cast<std::ptrdiff_t>(reported_inputs_ - before));
}

void Batcher::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!wake_.wait(lock, stop, [&] { return queue_.jobs() > 0; })) return;
    const std::vector<Share> shares = queue_.take(limit_);
    report_size();
    lock.unlock();
    if (shares.empty()) continue;

    const Clock::time_point start = Clock::now();
    run(shares);
    const Clock::duration time = Clock::now() - start;
    for (const auto& [job, begin, end] : shares) {
      job->computing += time;
      if ((job->error || end == job->inputs.size()) && !job->is_abandoned()) job->finish(*job);
    }
  }
}

// After a failure each share runs alone, so that it fails no one else.
void Batcher::run(std::span<const Share> shares) {
  try {
    compute(shares);
  } catch (const Abandoned&) {
    return;
  } catch (const std::exception&) {
    if (shares.size() == 1) {
      shares[0].job->error = std::current_exception();
      return;
    }
    for (const Share& share : shares) run({&share, 1});
  }
}

void Batcher::compute(std::span<const Share> shares) {
  std::vector<Input> inputs;
  std::size_t tokens = 0;
  for (const auto& [job, begin, end] : shares) {
    for (std::size_t i = begin; i < end; ++i) {
      inputs.push_back(job->inputs[i]);
      tokens += job->tokens[i];
    }
  }
  metrics_.observe("te_batch_next_size", static_cast<double>(inputs.size()));
  metrics_.observe("te_batch_next_tokens", static_cast<double>(tokens));

  std::vector<Output> outputs = shares[0].job->operation.run(inputs, [&](const Progress&) {
    if (std::ranges::all_of(shares, [](const Share& share) { return share.job->is_abandoned(); }))
      throw Abandoned();
  });
  auto output = outputs.begin();
  for (const auto& [job, begin, end] : shares) {
    for (std::size_t i = begin; i < end; ++i) job->outputs[i] = std::move(*output++);
  }
}

}  // namespace mpnet::server

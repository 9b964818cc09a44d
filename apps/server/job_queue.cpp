#include "job_queue.h"

#include <algorithm>
#include <numeric>

namespace mpnet::server {

void JobQueue::push(std::shared_ptr<Job> job) {
  const std::size_t tokens = std::reduce(job->tokens.begin(), job->tokens.end());
  entries_.push_back({std::move(job), 0, tokens});
}

void JobQueue::drop_unwanted() {
  std::erase_if(entries_, [](const Entry& entry) { return entry.job->is_abandoned(); });
}

std::vector<Share> JobQueue::take(BatchLimit limit) {
  std::erase_if(entries_, [](const Entry& entry) { return entry.job->error != nullptr; });
  drop_unwanted();
  if (entries_.empty()) return {};
  std::vector<Entry*> order(entries_.size());
  std::iota(order.begin(), order.end(), entries_.data());
  if (!oldest_was_skipped_) std::ranges::stable_sort(order, {}, &Entry::tokens_left);

  std::vector<Share> shares;
  std::size_t tokens = 0;
  std::size_t inputs = 0;
  for (Entry* entry : order) {
    const Job& job = *entry->job;
    if (job.operation.key != order[0]->job->operation.key) continue;
    // A long job would only hold up the short ones that this batch is about to finish.
    if (order[0]->tokens_left == 0 && entry->tokens_left > limit.tokens) continue;
    const std::size_t begin = entry->next;
    for (; entry->next < job.inputs.size() && inputs < limit.inputs; ++entry->next, ++inputs) {
      if (inputs > 0 && tokens + job.tokens[entry->next] > limit.tokens) break;
      tokens += job.tokens[entry->next];
      entry->tokens_left -= job.tokens[entry->next];
    }
    if (entry->next > begin) shares.push_back({entry->job, begin, entry->next});
  }
  oldest_was_skipped_ = !std::ranges::contains(shares, entries_[0].job, &Share::job);
  std::erase_if(entries_,
                [](const Entry& entry) { return entry.next == entry.job->inputs.size(); });
  return shares;
}

std::size_t JobQueue::inputs() const {
  std::size_t count = 0;
  for (const Entry& entry : entries_) count += entry.job->inputs.size() - entry.next;
  return count;
}

std::size_t JobQueue::tokens() const {
  std::size_t count = 0;
  for (const Entry& entry : entries_) count += entry.tokens_left;
  return count;
}

}  // namespace mpnet::server

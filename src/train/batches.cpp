#include "train/batches.h"

#include <numeric>
#include <string_view>
#include <unordered_map>

#include "base/fail.h"
#include "base/integers.h"
#include "base/random.h"

namespace mpnet {
namespace {

using Batch = std::vector<std::size_t>;

// By its tokens, since texts that the model cannot tell apart are duplicates too.
std::string_view identity_of(const Plan::Window& window) {
  return raw_bytes(std::span(window.ids));
}

// A text twice in one batch would be its own negative. So each sample goes to the first batch with
// room that comes after every batch with one of its texts.
std::vector<Batch> deal_without_duplicates(const TrainingSet& set, const Batch& order,
                                           std::size_t size) {
  std::vector<Batch> batches;
  std::unordered_map<std::string_view, std::size_t> first_free;  // For each text.
  std::vector<std::size_t> onward(order.size() + 1);             // Leads past the full batches.
  std::iota(onward.begin(), onward.end(), 0);
  for (const std::size_t index : order) {
    const std::vector<Plan::Window>& windows = set.samples[index].windows;
    std::size_t b = 0;
    for (const Plan::Window& window : windows) b = std::max(b, first_free[identity_of(window)]);
    while (onward[b] != b) b = onward[b] = onward[onward[b]];
    if (b == batches.size()) batches.emplace_back();
    batches[b].push_back(index);
    if (batches[b].size() == size) onward[b] = b + 1;
    for (const Plan::Window& window : windows) first_free[identity_of(window)] = b + 1;
  }
  std::erase_if(batches, [&](const Batch& batch) {
    return batch.size() == 1 && set.samples[batch[0]].windows.size() == 2;
  });
  return batches;
}

}  // namespace

Batches::Batches(const TrainingSet& set, std::size_t size, std::optional<std::uint64_t> key)
    : set_(set), size_(size), key_(key) {
  if (!set.corpus) deal(0);
  steps_an_epoch_ = set.corpus ? divide_up(set.size(), size) : batches_.size();
}

void Batches::deal(std::size_t epoch) {
  Random random(subkey(key_.value_or(0), epoch));
  Batch order(set_.samples.size());
  std::iota(order.begin(), order.end(), 0);
  if (key_) random.shuffle(order);

  std::vector<Batch> batches;
  if (set_.loss == Loss::contrast) {
    batches = deal_without_duplicates(set_, order, size_);
    if (key_) random.shuffle(batches);  // The last ones are the smallest.
  } else {
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (i % size_ == 0) batches.emplace_back();
      batches.back().push_back(order[i]);
    }
  }
  if (batches.empty() && epoch == 0) {
    fail<InputError>(
        "a pair learns from the others in its batch, so a batch needs two that share no text; give "
        "more pairs, a larger --batch-size, or negatives");
  }
  if (batches.empty()) deal(0);
  if (!batches.empty()) batches_ = std::move(batches);
  epoch_ = epoch;
}

std::vector<std::size_t> Batches::from_corpus(std::size_t step) const {
  const std::size_t first = step % steps_an_epoch_ * size_;
  Batch batch;
  for (std::size_t i = first; i < std::min(set_.size(), first + size_); ++i)
    batch.push_back(key_ ? permuted(i, set_.size(), subkey(*key_, step / steps_an_epoch_)) : i);
  return batch;
}

std::size_t Batches::left_out() const {
  std::size_t count = set_.samples.size();
  for (const Batch& batch : batches_) count -= batch.size();
  return count;
}

// Avoiding duplicates can give an epoch a batch more or fewer than the first.
std::vector<std::size_t> Batches::at(std::size_t step) {
  if (set_.corpus) return from_corpus(step);
  if (step / steps_an_epoch_ != epoch_) deal(step / steps_an_epoch_);
  return batches_[step % steps_an_epoch_ % batches_.size()];
}

}  // namespace mpnet

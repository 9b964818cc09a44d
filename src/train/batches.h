#pragma once

#include "train/samples.h"

namespace mpnet {

/// Which samples each step takes. Nothing is padded, so they need no grouping by length.
class Batches {
 public:
  /// The set must outlive it. Without a key, the samples keep their order.
  Batches(const TrainingSet& set, std::size_t size, std::optional<std::uint64_t> key);

  std::size_t size() const { return size_; }
  std::size_t steps_an_epoch() const { return steps_an_epoch_; }

  /// The pairs that would be alone in a batch of this epoch, and so have nothing to learn from.
  std::size_t left_out() const;

  /// `step` counts from 0, on through the epochs.
  std::vector<std::size_t> at(std::size_t step);

 private:
  void deal(std::size_t epoch);
  std::vector<std::size_t> from_corpus(std::size_t step) const;

  const TrainingSet& set_;
  std::size_t size_;
  std::optional<std::uint64_t> key_;
  std::size_t steps_an_epoch_ = 0;
  std::size_t epoch_ = 0;
  std::vector<std::vector<std::size_t>> batches_;
};

}  // namespace mpnet

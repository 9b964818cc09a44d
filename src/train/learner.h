#pragma once

#include "model/head.h"
#include "tasks/embedding_head.h"
#include "train/samples.h"
#include "train/tape.h"

namespace mpnet {

/// A model on a tape: from a batch of samples to its loss and the parameters' gradients.
class Learner {
 public:
  /// The starting point and the engine must outlive it.
  Learner(const StartingPoint& start, const TrainOptions& options, const Engine& engine);

  ParameterStore& store() { return store_; }
  const ParameterStore& store() const { return store_; }
  const HeadLayers& head() const { return head_; }

  /// With a frozen encoder, this must come first.
  void compute_features(std::span<Sample> samples, const ProgressCallback& on_progress) const;

  /// Gives the batch's mean loss, and replaces the gradients. `key` decides the dropout.
  double compute_gradients(std::span<const Sample> batch, Loss loss, std::uint64_t key);

  bool gives_finite(const Sample& sample);

  /// Writes a whole model, whose scores are on the examples' scale.
  void save(const std::filesystem::path& folder, const TrainingSet& set) const;

 private:
  struct Part;

  Tensor adopt(const std::string& name, const Shape& shape, const Tensor& values);
  std::vector<std::size_t> cut(std::span<const std::size_t> lengths) const;
  Tensor forward(Part& part, std::uint64_t key, bool record);
  double learn_together(std::span<const Sample> samples, Loss loss, float scale, std::uint64_t key);

  const StartingPoint& start_;
  const Engine& engine_;
  bool frozen_;
  ParameterStore store_;
  Tape tape_;
  Parameters parameters_;
  Encoder encoder_;
  HeadLayers head_;
  std::optional<EmbeddingHead> embedding_;
  std::size_t token_budget_;
};

}  // namespace mpnet

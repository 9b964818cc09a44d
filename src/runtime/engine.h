#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include "base/thread_pool.h"
#include "mpnet/settings.h"
#include "ops/training_ops.h"

namespace mpnet {

/// What becomes of the encoder's vectors, which decides how precise they must be.
enum class Use {
  embeddings,  ///< They are pooled, and compared by their direction.
  scores,      ///< A head magnifies the errors of a few.
  tokens,      ///< Each is a result, even one on the edge of becoming an attention sink.
  training,    ///< Dropout disturbs them far more than rounding does.
};

/// The threads that the settings ask for, but no more than the work has pieces.
std::unique_ptr<ThreadPool> make_pool(const Settings& settings, std::size_t most = SIZE_MAX);

/// The threads, the back end and the arithmetic that the settings ask for.
class Engine {
 public:
  Engine(const Settings& settings, Use use);

  ThreadPool& pool() const { return *pool_; }
  const Ops& ops() const { return *ops_; }
  const TrainingOps& training_ops() const { return *training_ops_; }  ///< For Use::training.
  std::string_view instruction_set() const { return instruction_set_; }

  /// Never `automatic`.
  ComputeType compute_type() const { return compute_type_; }
  Arithmetic arithmetic_of_layer(std::size_t layer, std::size_t layers) const;
  Arithmetic arithmetic_of_logits() const;  ///< For a whole vocabulary's.

  /// Why a result might not be finite, and what to do about it.
  std::string_view cause_of_overflow() const;

  /// The most tokens that go through the encoder together, unless one text has more.
  std::size_t token_budget() const { return *token_budget_; }
  /// For when a batch of this size did not fit in the device's memory.
  void shrink_budget_below(std::size_t tokens) const;

  /// How many batches run at once.
  std::size_t lanes() const { return lanes_; }

 private:
  void open_cpu();
  void open_gpu(const Settings& settings);

  std::unique_ptr<ThreadPool> pool_;
  std::unique_ptr<Ops> ops_;
  std::unique_ptr<TrainingOps> training_ops_;
  std::string_view instruction_set_ = "none";
  ComputeType compute_type_;
  Use use_;
  std::unique_ptr<std::atomic<std::size_t>> token_budget_;
  std::size_t lanes_;
  bool int8_is_coarse_ = false;
};

}  // namespace mpnet

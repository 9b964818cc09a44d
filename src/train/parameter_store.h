#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "io/weights.h"
#include "ops/training_ops.h"

namespace mpnet {

/// A tensor that is trained, in float32, with its gradient and AdamW's moments.
///
/// A gradient is never cleared: each row is marked as it is first written in a step. That also lets
/// the optimiser pass over the words that a batch does not use.
class Parameter {
 public:
  Parameter(Shape shape, const Tensor& first_values, const TrainingOps& ops);

  /// Whether any row has a gradient in this step, or one row has.
  bool has_gradient() const;
  bool has_gradient(std::size_t row) const { return written_[row] != 0; }

  /// These give memory to add to.
  const Tensor& gradient_to_add_to();
  float* gradient_to_add_to(std::size_t row);

  /// For a caller that is about to assign every row, since none has a gradient yet.
  void mark_written() { written_.assign(written_.size(), 1); }
  void forget_gradient() { written_.assign(written_.size(), 0); }

  const Shape shape;
  const Tensor values;
  const Tensor gradient;
  const Tensor mean;
  const Tensor mean_square;

 private:
  std::vector<std::uint8_t> written_;
};

class ParameterStore {
 public:
  explicit ParameterStore(const TrainingOps& ops) : ops_(ops) {}

  /// For Parameters::Adopt. Threads may share it.
  Tensor adopt(const std::string& name, const Shape& shape, const Tensor& values);

  /// The one whose values these are.
  Parameter& owner_of(const Tensor& values) const;

  std::map<std::string, Parameter>& all() { return parameters_; }
  const std::map<std::string, Parameter>& all() const { return parameters_; }

  /// Views of the values and the moments, which are all that a step hands to the next.
  Weights state() const;
  void restore(const Weights& state) const;

 private:
  const TrainingOps& ops_;
  mutable std::mutex mutex_;
  std::map<std::string, Parameter> parameters_;
  std::map<const float*, Parameter*> by_address_;
};

}  // namespace mpnet

#include "train/parameter_store.h"

#include <algorithm>

namespace mpnet {
namespace {

void copy(const Tensor& from, const Tensor& to) {
  for (std::size_t r = 0; r < from.rows(); ++r) from.copy_row(r, to.row(r));
}

// These names are part of the stored format.
template <class Visit>
void for_each_saved(const std::map<std::string, Parameter>& parameters, const Visit& visit) {
  for (const auto& [name, parameter] : parameters) {
    visit(name, parameter.shape, parameter.values);
    visit(name + ".exp_avg", parameter.shape, parameter.mean);
    visit(name + ".exp_avg_sq", parameter.shape, parameter.mean_square);
  }
}

}  // namespace

Parameter::Parameter(Shape shape, const Tensor& first_values, const TrainingOps& ops)
    : shape(std::move(shape)),
      values(ops.allocate(first_values.rows(), first_values.columns())),
      gradient(ops.allocate(values.rows(), values.columns())),
      mean(ops.allocate(values.rows(), values.columns())),
      mean_square(ops.allocate(values.rows(), values.columns())),
      written_(values.rows()) {
  copy(first_values, values);
}

bool Parameter::has_gradient() const { return std::ranges::contains(written_, 1); }

const Tensor& Parameter::gradient_to_add_to() {
  for (std::size_t row = 0; row < gradient.rows(); ++row) gradient_to_add_to(row);
  return gradient;
}

float* Parameter::gradient_to_add_to(std::size_t row) {
  if (std::exchange(written_[row], 1) == 0) std::fill_n(gradient.row(row), gradient.columns(), 0.F);
  return gradient.row(row);
}

Tensor ParameterStore::adopt(const std::string& name, const Shape& shape, const Tensor& values) {
  Parameter made(shape, values, ops_);
  const std::lock_guard lock(mutex_);
  Parameter& parameter = parameters_.emplace(name, std::move(made)).first->second;
  by_address_[parameter.values.row(0)] = &parameter;
  return parameter.values;
}

Parameter& ParameterStore::owner_of(const Tensor& values) const {
  const std::lock_guard lock(mutex_);
  return *by_address_.at(values.row(0));
}

Weights ParameterStore::state() const {
  StoredTensors tensors;
  for_each_saved(parameters_, [&](const std::string& name, const Shape& shape, const Tensor& x) {
    tensors[name] = StoredTensor::in_memory(x, shape);
  });
  return {"the training state", std::move(tensors)};
}

void ParameterStore::restore(const Weights& state) const {
  for_each_saved(parameters_, [&](const std::string& name, const Shape& shape, const Tensor& x) {
    const Tensor saved = state.tensor(name, shape);
    copy(saved, x);
    state.evict(name, saved);
  });
}

}  // namespace mpnet

#include "tasks/embedding_head.h"

#include <algorithm>

#include "base/fail.h"
#include "model/parameters.h"

namespace mpnet {

EmbeddingHead::EmbeddingHead(const EmbeddingRecipe& recipe, std::size_t encoder_width,
                             const Ops& ops)
    : ops_(ops),
      pooling_(recipe.pooling),
      dimension_(recipe.pooling.size() * encoder_width),
      normalize_last_(recipe.normalize_last) {
  for (const auto& module : recipe.modules)
    std::visit([&](const auto& m) { this->add_step(m); }, module);
  dimension_ = std::min(dimension_, recipe.truncate_dimension.value_or(dimension_));
}

// It runs once a text, so it costs nothing to keep it in float32.
void EmbeddingHead::add_step(const DenseModule& dense) {
  if (dense.inputs != dimension_) {
    fail<ModelError>("the Dense module in {} takes {} values, but is given {}",
                     dense.weights.named.parent_path().string(), dense.inputs, dimension_);
  }
  Parameters weights(dense.weights.read());
  const auto load = [&](const std::string& name, bool has_bias) -> std::shared_ptr<PackedLinear> {
    return ParameterLoader(weights, ops_)
        .linear({name}, {dense.inputs, dense.outputs, has_bias}, Arithmetic::float32);
  };
  const auto linear = load("linear", dense.has_bias);
  const auto shortcut =
      dense.residual && dense.inputs != dense.outputs ? load("residual", false) : nullptr;

  steps_.emplace_back([&ops = ops_, dense, linear, shortcut](const Tensor& x) {
    Tensor y = ops.linear(x, *linear, dense.activation);
    if (!dense.residual) return y;
    return ops.add(y, shortcut ? ops.linear(x, *shortcut, Activation::identity) : x);
  });
  dimension_ = dense.outputs;
}

void EmbeddingHead::add_step(const NormalizeModule& /*normalize*/) {
  steps_.emplace_back([&ops = ops_](const Tensor& x) { return ops.normalize(x); });
}

Tensor EmbeddingHead::first_columns_on_host(const Tensor& x) const {
  Tensor whole = Tensor::temporary(x.rows(), x.columns());
  ops_.download(x, {whole.row(0), whole.size()});
  if (x.columns() == dimension_) return whole;
  Tensor cut = Tensor::temporary(x.rows(), dimension_);
  for (std::size_t r = 0; r < x.rows(); ++r) std::copy_n(whole.row(r), dimension_, cut.row(r));
  return cut;
}

Tensor EmbeddingHead::forward(const Tensor& tokens, const Sequences& sequences,
                              std::size_t skip) const {
  Tensor x = ops_.pool(tokens, sequences, pooling_, skip);
  for (const auto& step : steps_) x = step(x);
  x = first_columns_on_host(x);
  return normalize_last_ ? first_columns_on_host(ops_.normalize(ops_.upload(x))) : x;
}

}  // namespace mpnet

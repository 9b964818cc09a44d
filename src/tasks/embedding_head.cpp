#include "tasks/embedding_head.h"

#include <algorithm>

#include "base/fail.h"
#include "ops/host_ops.h"

namespace mpnet {

EmbeddingHead::EmbeddingHead(const EmbeddingRecipe& recipe, std::size_t encoder_width,
                             const Ops& ops, Parameters::Adopt adopt)
    : ops_(ops),
      adopt_(std::move(adopt)),
      pooling_(recipe.pooling),
      dimension_(recipe.pooling.size() * encoder_width),
      ends_normalized_(recipe.ends_normalized()) {
  for (const auto& module : recipe.modules)
    std::visit([&](const auto& m) { this->add_step(m); }, module);
}

// As their folders are named, after those of the encoder and the pooling.
std::string EmbeddingHead::parameter_name(std::size_t module, const std::string& tensor) {
  return fmt::format("{}_Dense.{}", module + 2, tensor);
}

EmbeddingHead::Ending EmbeddingHead::ending(std::optional<std::size_t> truncate_dim,
                                            std::optional<bool> normalize) const {
  const std::size_t kept = std::min(dimension_, truncate_dim.value_or(dimension_));
  if (normalize == false) return {!ends_normalized_, kept, false, false};
  const bool unit_length = ends_normalized_ && kept == dimension_;
  return {true, kept, normalize && !unit_length, normalize || unit_length};
}

// It runs once a text, so it costs nothing to keep it in float32.
void EmbeddingHead::add_step(const DenseModule& dense) {
  if (dense.inputs != dimension_) {
    fail<ModelError>("the Dense module of {} takes {} values, but is given {}",
                     dense.weights.source(), dense.inputs, dimension_);
  }
  Parameters weights(
      dense.weights, {}, [&](const auto& name, const auto& shape, const auto& values) {
        return adopt_ ? adopt_(parameter_name(steps_.size(), name), shape, values) : Tensor();
      });
  const auto load = [&](const std::string& name, bool has_bias) -> std::shared_ptr<PackedLinear> {
    return ParameterLoader(weights, ops_)
        .linear({name}, {dense.inputs, dense.outputs, has_bias}, Arithmetic::float32);
  };
  const auto linear = load("linear", dense.has_bias);
  const auto shortcut =
      dense.residual && dense.inputs != dense.outputs ? load("residual", false) : nullptr;

  steps_.emplace_back([&ops = ops_, activation = dense.activation, residual = dense.residual,
                       linear, shortcut](const Tensor& x) {
    Tensor y = ops.linear(x, *linear, activation);
    if (!residual) return y;
    return ops.add(y, shortcut ? ops.linear(x, *shortcut, Activation::identity) : x);
  });
  dimension_ = dense.outputs;
}

void EmbeddingHead::add_step(const NormalizeModule& /*normalize*/) {
  steps_.emplace_back([&ops = ops_](const Tensor& x) { return ops.normalize(x); });
}

Tensor EmbeddingHead::first_columns_on_host(const Tensor& x, std::size_t count) const {
  Tensor whole = Tensor::temporary(x.rows(), x.columns());
  ops_.download(x, {whole.row(0), whole.size()});
  if (x.columns() == count) return whole;
  Tensor cut = Tensor::temporary(x.rows(), count);
  for (std::size_t r = 0; r < x.rows(); ++r) std::copy_n(whole.row(r), count, cut.row(r));
  return cut;
}

Tensor EmbeddingHead::pool_and(std::span<const Step> steps, const Tensor& tokens,
                               const Sequences& sequences, std::size_t skip) const {
  Tensor x = ops_.pool(tokens, sequences, pooling_, skip);
  for (const Step& step : steps) x = step(x);
  return x;
}

Tensor EmbeddingHead::forward(const Tensor& tokens, const Sequences& sequences,
                              std::size_t skip) const {
  return pool_and(steps_, tokens, sequences, skip);
}

Tensor EmbeddingHead::forward(const Tensor& tokens, const Sequences& sequences, std::size_t skip,
                              Ending ending) const {
  const auto steps = std::span(steps_).first(steps_.size() - (ending.last_module ? 0 : 1));
  const Tensor x = pool_and(steps, tokens, sequences, skip);
  if (!ending.normalize) return first_columns_on_host(x, ending.dimension);
  return ending.dimension == x.columns() ? first_columns_on_host(ops_.normalize(x), x.columns())
                                         : normalized(first_columns_on_host(x, ending.dimension));
}

}  // namespace mpnet

// The CPU's training operations, against plain loops and against the slopes of the forward pass.

#include <cmath>
#include <numeric>

#include "backends.h"

namespace mpnet::testing {
namespace {

double dot(const Tensor& a, const Tensor& b) {
  return std::inner_product(a.row(0), a.row(a.rows()), b.row(0), 0.0, std::plus{},
                            std::multiplies<double>{});
}

float at(const Block& block, std::size_t row, std::size_t column) {
  return block.by_columns ? block.row(column)[row] : block.row(row)[column];
}

class Training : public BackendTest {
 protected:
  // A block inside a wider tensor, which `held` keeps.
  Block block(std::size_t rows, std::size_t columns, bool by_columns) {
    if (by_columns) return block(columns, rows, false).transposed();
    return Block::of(held.emplace_back(gaussian(rows, columns + 3))).column_range(2, columns);
  }

  void expect_product(std::size_t rows, std::size_t depth, std::size_t columns) {
    for (int form = 0; form < 8; ++form) {
      const Tensor bias = gaussian(1, columns);
      const Tensor out = gaussian(rows, columns);
      const Product product{block(rows, depth, (form & 1) != 0),
                            block(depth, columns, (form & 2) != 0),
                            Block::of(out),
                            bias.row(0),
                            (form & 4) != 0,
                            type()};
      const Tensor expected = product.accumulate ? out.to_float() : Tensor::zeros(rows, columns);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        double sum = bias.row(0)[i % columns];
        for (std::size_t d = 0; d < depth; ++d)
          sum += at(product.left, i / columns, d) * at(product.right, d, i % columns);
        expected.row(0)[i] += static_cast<float>(sum);
      }
      training->multiply(product);
      EXPECT_TRUE(near(out, expected, tolerance() * std::sqrt(depth)))
          << rows << " x " << depth << " x " << columns << ", form " << form;
    }
  }

  // `gradient` is that of the sum of forward() times `weights`, with respect to `x`.
  void expect_slope(const Tensor& x, const Tensor& gradient, const Tensor& weights,
                    const std::function<Tensor()>& forward) {
    constexpr float kStep = 0.004F;
    const Tensor direction = gaussian(x.rows(), x.columns());
    const Tensor start = x.to_float();
    const auto value_at = [&](float step) {
      for (std::size_t i = 0; i < x.size(); ++i)
        x.row(0)[i] = start.row(0)[i] + step * direction.row(0)[i];
      return dot(forward(), weights);
    };
    const double slope = (value_at(kStep) - value_at(-kStep)) / (2 * kStep);
    value_at(0);
    EXPECT_NEAR(dot(gradient, direction), slope, 2e-3 * std::sqrt(dot(gradient, gradient)) + 1e-4);
  }

  void expect_attention_slopes(const Sequences& sequences, const AttentionOptions& options) {
    const SelfAttention layer{gaussian(2, 2 * 110 - 1, 2)};
    const Tensor qkv = gaussian(sequences.rows(), std::size_t{3} * 2 * 5);
    const Tensor weights = gaussian(sequences.rows(), qkv.columns() / 3);
    const Tensor of_bias = Tensor::zeros(2, layer.bias.columns());
    const Tensor of_qkv =
        training->attention_backward(qkv, sequences, layer, options, weights, of_bias);
    const auto forward = [&] { return ops->attention(qkv, sequences, layer, options); };
    expect_slope(qkv, of_qkv, weights, forward);
    expect_slope(layer.bias, of_bias, weights, forward);
  }

  const std::unique_ptr<TrainingOps> training = make_cpu_training_ops(GetParam().kernels, pool);
  std::vector<Tensor> held;
};

// These are the same in every arithmetic.
class TrainingRows : public Training {};

TEST_P(Training, ProductsOfEveryOrientationOnBothSidesOfEveryEdge) {
  for (const std::size_t depth : {1, 2, 3, 7, 9, 33}) expect_product(5, depth, 19);
  for (const std::size_t columns : {1, 15, 17, 48, 65, 150}) expect_product(3, 10, columns);
  expect_product(101, 12, 7);
}

TEST_P(Training, ColumnsOfAnySizeKeepTheirPrecisionAndANanStaysInItsOwn) {
  const Block left = block(2, 40, false);
  const Block right = block(40, 4, false);
  for (std::size_t d = 0; d < right.rows; ++d) {
    left.row(0)[d] = 1;
    std::ranges::copy(std::array{1e-12F, 1e12F, 0.F, d == 9 ? NAN : 1.F}, right.row(d));
  }
  const Tensor out = Tensor::zeros(2, 4);
  training->multiply({.left = left, .right = right, .out = Block::of(out), .arithmetic = type()});
  EXPECT_NEAR(out.row(0)[0] * 1e12, 40, 0.01);
  EXPECT_NEAR(out.row(0)[1] / 1e12, 40, 0.01);
  EXPECT_EQ(out.row(0)[2], 0);
  EXPECT_TRUE(std::isnan(out.row(0)[3]));
}

TEST_P(TrainingRows, ActivationsAndTheirSlopes) {
  for (const Activation activation : {Activation::gelu, Activation::gelu_tanh, Activation::relu,
                                      Activation::silu, Activation::tanh, Activation::sigmoid}) {
    const Tensor x = gaussian(3, 37, 2);
    for (float& value : std::span(x.row(0), x.size())) value += std::copysign(0.05F, value);
    const Tensor weights = gaussian(3, 37);
    expect_slope(x, training->activate_backward(x, activation, weights), weights,
                 [&] { return training->activate(x, activation); });
  }
}

TEST_P(TrainingRows, LayerNormSlopes) {
  const LayerNorm norm{gaussian(1, 21, 0.3F, 1), gaussian(1, 21), 1e-5F};
  const Tensor x = gaussian(70, 21, 2, 1);
  const Tensor weights = gaussian(70, 21);
  const Tensor of_norm = Tensor::zeros(2, 21);
  const Tensor of_x =
      training->layer_norm_backward(x, norm, weights, of_norm.row(0), of_norm.row(1));
  const auto forward = [&] { return reference->layer_norm(x, norm); };
  expect_slope(x, of_x, weights, forward);
  expect_slope(norm.gain, of_norm.slice(0, 1), weights, forward);
  expect_slope(norm.bias, of_norm.slice(1, 1), weights, forward);
}

TEST_P(TrainingRows, AttentionSlopesWithDropoutMasksAndPlaces) {
  Sequences many;
  for (const std::size_t length : {1, 2, 3, 4, 5, 6, 7, 8, 17, 100}) many.append(length);
  expect_attention_slopes(many, {.dropout = {7, 0.3F}});

  Sequences two;
  two.append(9);
  two.append(20);
  std::vector<std::int32_t> places(two.rows());
  std::vector<std::uint8_t> visible(two.first_pair(2));
  for (std::int32_t& place : places) place = static_cast<std::int32_t>(random() % 300);
  std::iota(places.begin() + 9, places.end() - 5, 50);  // These keys share a slice of the bias.
  for (std::size_t i = 9; i < visible.size(); ++i)
    visible[i] = random() % 2;  // One query is blind.
  expect_attention_slopes(two, {.places = places, .visible = visible});
}

TEST_P(TrainingRows, DropoutDropsItsShareAndKeepsTheMean) {
  const Tensor ones = gaussian(100, 203, 1e-30F, 1);
  const Tensor first = training->drop(ones, {1, 0.25F});
  const Tensor second = training->drop(ones, {2, 0.25F});
  const auto size = static_cast<double>(ones.size());
  EXPECT_NEAR(std::count(first.row(0), first.row(100), 0.F) / size, 0.25, 0.01);
  EXPECT_NEAR(dot(first, ones) / size, 1, 0.015);
  // Other keys and other rows are independent.
  EXPECT_NEAR(dot(first, second) / size, 1, 0.02);
  EXPECT_NEAR(dot(first.slice(0, 99), first.slice(1, 99)) / size, 0.99, 0.02);
  EXPECT_TRUE(same_bits(first, training->drop(ones, {1, 0.25F})));
}

TEST_P(TrainingRows, AttentionDropoutKeepsTheMeanInEveryArithmetic) {
  Sequences one;
  one.append(130);
  const Tensor qkv = gaussian(130, 12, 1e-3F, 1);
  for (const Arithmetic arithmetic : {Arithmetic::float32, Arithmetic::int16}) {
    const Tensor context =
        ops->attention(qkv, one, {Tensor::zeros(2, 259), arithmetic}, {.dropout = {3, 0.5F}});
    const double mean = std::reduce(context.row(0), context.row(130)) / 520;
    EXPECT_NEAR(mean, 1, 0.02);
    EXPECT_NEAR(dot(context, context) / 520 - mean * mean, 1.0 / 130, 0.003);
  }
}

TEST_P(TrainingRows, CrossEntropyOfAnUnlikelyTarget) {
  std::vector<float> logits{500, 300, 500};
  EXPECT_NEAR(training->cross_entropy(logits, 1, 2), 200 + std::log(2), 1e-4);
  EXPECT_EQ(logits, (std::vector<float>{1, -2, 1}));
}

TEST_P(TrainingRows, AdamFollowsItsFormula) {
  const Tensor state = gaussian(4, 19, 0.1F, 1);  // Values, gradient and both moments.
  const Tensor expected = state.to_float();
  for (std::size_t i = 0; i < 19; ++i) {
    const float gradient = 0.5F * state.row(1)[i];
    const float mean = expected.row(2)[i] = 0.9F * state.row(2)[i] + 0.1F * gradient;
    const float square = expected.row(3)[i] = 0.8F * state.row(3)[i] + 0.2F * gradient * gradient;
    expected.row(0)[i] = 0.7F * state.row(0)[i] - 3 * mean / (2 * std::sqrt(square) + 0.25F);
  }
  training->adam({0.5F, 0.7F, 0.1F, 0.2F, 3, 2, 0.25F}, {state.row(0), 19}, state.row(1),
                 state.row(2), state.row(3));
  EXPECT_TRUE(near(state, expected, 1e-6));
}

std::vector<Backend> backends_in(std::initializer_list<Arithmetic> types) {
  std::vector<Backend> backends = all_backends();
  std::erase_if(backends, [&](const Backend& b) { return std::ranges::count(types, b.type) == 0; });
  return backends;
}

INSTANTIATE_TEST_SUITE_P(Cpu, Training,
                         ::testing::ValuesIn(backends_in({Arithmetic::float32, Arithmetic::int16})),
                         backend_name);
INSTANTIATE_TEST_SUITE_P(Cpu, TrainingRows, ::testing::ValuesIn(backends_in({Arithmetic::float32})),
                         backend_name);

}  // namespace
}  // namespace mpnet::testing

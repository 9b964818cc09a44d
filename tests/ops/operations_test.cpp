// Each operation of each back end against the reference back end.

#include <cmath>
#include <cstring>
#include <numeric>

#include "backends.h"

namespace mpnet::testing {
namespace {

constexpr Activation kActivations[] = {
    Activation::identity, Activation::gelu, Activation::gelu_tanh, Activation::relu,
    Activation::silu,     Activation::tanh, Activation::sigmoid};

Sequences sequences_of(std::initializer_list<std::size_t> lengths) {
  Sequences sequences;
  for (const std::size_t length : lengths) sequences.append(length);
  return sequences;
}

class Operation : public BackendTest {
 protected:
  // Scaled so that unit inputs give unit outputs.
  LinearWeights layer(std::size_t inputs, std::size_t outputs) {
    return {gaussian(outputs, inputs, 1 / std::sqrt(static_cast<float>(inputs))),
            gaussian(1, outputs)};
  }

  LayerNorm norm(std::size_t width) {
    return {gaussian(1, width, 0.2F, 1), gaussian(1, width), 1e-5F};
  }

  SelfAttention self_attention(std::size_t heads) {
    return {gaussian(heads, 2 * 200 - 1, 2), type()};
  }

  static std::unique_ptr<PackedLinear> pack(const Ops& backend, const LinearWeights& weights) {
    return backend.pack({&weights, 1}, type());
  }

  void expect_linear(std::size_t rows, std::size_t inputs, std::size_t outputs) {
    const LinearWeights weights = layer(inputs, outputs);
    const Tensor x = gaussian(rows, inputs);
    EXPECT_TRUE(near(ops->linear(x, *pack(*ops, weights), Activation::identity),
                     reference->linear(x, *pack(*reference, weights), Activation::identity),
                     tolerance()))
        << rows << " x " << inputs << " x " << outputs;
  }
};

TEST_P(Operation, LinearOnBothSidesOfEveryTileEdge) {
  for (std::size_t rows = 0; rows <= 13; ++rows) expect_linear(rows, 37, 19);
  for (const std::size_t inputs : {1, 2, 3, 31, 33, 127, 128, 129, 257, 384, 1030})
    expect_linear(7, inputs, 9);
  for (const std::size_t outputs : {1, 7, 8, 15, 16, 17, 33, 63, 64, 65, 129})
    expect_linear(5, 24, outputs);
}

TEST_P(Operation, LinearOnManyRows) {
  expect_linear(67, 130, 390);
  expect_linear(131, 20, 770);
  expect_linear(391, 9, 33);
}

TEST_P(Operation, PackedLayersLieSideBySide) {
  const std::vector<LinearWeights> layers{layer(20, 5), {layer(20, 18).weight, {}}, layer(20, 11)};
  const Tensor x = gaussian(4, 20);
  EXPECT_TRUE(near(ops->linear(x, *ops->pack(layers, type()), Activation::identity),
                   reference->linear(x, *reference->pack(layers, type()), Activation::identity),
                   tolerance()));
}

// A zero input leaves the bias, exactly, in every compute type.
TEST_P(Operation, ActivationsAreAccurateOverTheWholeRange) {
  const LinearWeights weights{gaussian(1003, 2), gaussian(1, 1003, 3)};
  const float extremes[] = {0, 1e-30F, -1e-30F, 6, -6, 7.9F, -30, -200, -1e30F};
  std::copy(std::begin(extremes), std::end(extremes), weights.bias.row(0));
  const Tensor x = Tensor::zeros(1, 2);
  for (const Activation activation : kActivations) {
    EXPECT_TRUE(near(ops->linear(x, *pack(*ops, weights), activation),
                     reference->linear(x, *pack(*reference, weights), activation), 1.5e-6))
        << static_cast<int>(activation);
  }
}

TEST_P(Operation, LinearAddNormAndFeedForward) {
  for (const std::size_t width : {13, 16, 100, 201, 776}) {
    const LinearWeights up = layer(width, 45);
    const LinearWeights down = layer(45, width);
    const LayerNorm gains = norm(width);
    const Tensor inner = gaussian(9, 45);
    const Tensor x = gaussian(9, width, 1, 0.5F);
    EXPECT_TRUE(near(ops->linear_add_norm(inner, *pack(*ops, down), x, gains),
                     reference->linear_add_norm(inner, *pack(*reference, down), x, gains),
                     tolerance()));
    const auto feed_forward = [&](const Ops& backend) {
      return backend.feed_forward(x, *pack(backend, up), Activation::gelu, *pack(backend, down),
                                  gains);
    };
    EXPECT_TRUE(near(feed_forward(*ops), feed_forward(*reference), tolerance()));
  }
}

TEST_P(Operation, EmbedNorm) {
  const std::vector<std::int32_t> ids{0, 9, 9, 3, 1, 2, 7, 5, 4};
  const std::vector<std::int32_t> positions{2, 3, 4, 5, 1, 6, 2, 3, 0};
  for (const std::size_t width : {1, 5, 16, 43}) {
    const EmbeddingTables tables{gaussian(10, width), gaussian(7, width, 1, 4), norm(width), 3};
    EXPECT_TRUE(near(ops->embed_norm(ids, positions, tables),
                     reference->embed_norm(ids, positions, tables), 1e-5));
  }
}

TEST_P(Operation, Attention) {
  const Sequences sequences = sequences_of({1, 2, 15, 16, 17, 25, 65, 127, 128, 161});
  for (const auto& [heads, depth] : {std::pair{1, 64}, {3, 5}, {2, 18}}) {
    const SelfAttention attention = self_attention(heads);
    const Tensor qkv = gaussian(sequences.rows(), std::size_t{3} * heads * depth);
    EXPECT_TRUE(near(ops->attention(qkv, sequences, attention, {}),
                     reference->attention(qkv, sequences, attention, {}), attention_tolerance()))
        << heads << " heads of " << depth;
  }
}

// A GPU has tiles of 8, 16, 32 and 64 keys or queries. Its tensor cores take depths in eights, with
// one kernel up to 32 and one up to 64.
TEST_P(Operation, AttentionOnBothSidesOfEveryTileEdge) {
  for (const std::size_t depth : {24, 32, 40, 65}) {
    const SelfAttention attention = self_attention(1);
    for (const Sequences& sequences :
         {sequences_of({7, 8, 9, 31, 32, 33, 47, 48, 49, 63, 64}), sequences_of({129})}) {
      const Tensor qkv = gaussian(sequences.rows(), 3 * depth);
      EXPECT_TRUE(near(ops->attention(qkv, sequences, attention, {}),
                       reference->attention(qkv, sequences, attention, {}), attention_tolerance()))
          << depth;
    }
  }
}

TEST_P(Operation, SelfAttentionProjectsItsInput) {
  const Sequences sequences = sequences_of({5, 70});
  for (const std::size_t width : {10, 32}) {
    const LinearWeights weights = layer(width, 3 * width);
    const SelfAttention attention = self_attention(2);
    const Tensor x = gaussian(sequences.rows(), width);
    const auto attend = [&](const Ops& backend) {
      return backend.self_attention(x, *pack(backend, weights), sequences, attention, {});
    };
    EXPECT_TRUE(near(attend(*ops), attend(*reference), tolerance() + attention_tolerance()))
        << width;
  }
}

TEST_P(Operation, GeneralAttention) {
  const Sequences sequences = sequences_of({1, 17, 210});
  const SelfAttention attention = self_attention(2);
  const Tensor qkv = gaussian(sequences.rows(), 30);
  std::vector<std::int32_t> places(sequences.rows());
  std::ranges::generate(places, [&] { return random() % 500; });
  std::iota(places.end() - 210, places.end() - 60, 100);  // These keys share a slice of the bias.
  std::vector<std::uint8_t> visible(sequences.first_pair(3));
  std::ranges::generate(visible, [&] { return random() % 2; });
  std::fill_n(&visible[sequences.first_pair(1)], 17, 0);  // A query that sees nothing.

  Tensor ours;
  Tensor theirs;
  const Tensor context = ops->attention(qkv, sequences, attention, {places, visible, &ours});
  const double allowed = attention_tolerance();
  EXPECT_TRUE(near(context,
                   reference->attention(qkv, sequences, attention, {places, visible, &theirs}),
                   allowed));
  EXPECT_TRUE(near(ours, theirs, allowed));
  EXPECT_TRUE(same_bits(rows_of(context, 1, 1), Tensor::zeros(1, 10)));
}

TEST_P(Operation, LayerNormAndGatherRows) {
  const Tensor x = gaussian(6, 21, 2, 1);
  const LayerNorm gains = norm(21);
  EXPECT_TRUE(near(ops->layer_norm(x, gains), reference->layer_norm(x, gains), 1e-5));
  const std::size_t rows[] = {4, 5};
  EXPECT_TRUE(same_bits(ops->gather_rows(x, rows), rows_of(x, 4, 2)));
}

// Query 0 of two tokens, worked by hand: its scores are 0 + bias[0] and 2 × 3 / √4 + bias[+1].
TEST_P(Operation, TheBiasIsAddedAfterScalingAndIndexedByKeyMinusQuery) {
  const Tensor qkv = Tensor::zeros(2, 12);
  qkv.row(0)[0] = 2;
  qkv.row(1)[4] = 3;
  qkv.row(1)[8] = 1;
  const SelfAttention attention{Tensor::zeros(1, 3), type()};
  attention.bias.row(0)[0] = 5;
  attention.bias.row(0)[2] = -3;
  for (const Ops* backend : {ops.get(), reference.get()}) {
    EXPECT_NEAR(backend->attention(qkv, sequences_of({2}), attention, {}).row(0)[0], 0.5, 1e-6);
  }
}

TEST_P(Operation, PoolNormalizeAndAdd) {
  const Tensor x = Tensor::zeros(4, 1);
  const float values[] = {9, 4, -2, 7};
  std::copy(std::begin(values), std::end(values), x.row(0));
  const Pooling modes[] = {Pooling::cls,          Pooling::max,
                           Pooling::mean,         Pooling::mean_sqrt_len_tokens,
                           Pooling::weightedmean, Pooling::lasttoken};
  const Tensor expected = Tensor::zeros(2, 6);
  const float pooled[] = {4, 4, 1, std::sqrt(2.F), 0.4F, -2, 7, 7, 7, 7, 7, 7};
  std::copy(std::begin(pooled), std::end(pooled), expected.row(0));
  EXPECT_TRUE(near(ops->pool(x, sequences_of({3, 1}), modes, 1), expected, 1e-6));
  EXPECT_FLOAT_EQ(ops->normalize(expected).row(1)[0], 1 / std::sqrt(6.F));
  EXPECT_TRUE(same_bits(ops->normalize(Tensor::zeros(1, 3)), Tensor::zeros(1, 3)));
  EXPECT_EQ(ops->add(x, x).row(2)[0], -4);
}

TEST_P(Operation, BitsDependOnNeitherTheBatchNorTheThreads) {
  const LinearWeights weights = layer(70, 48);
  const SelfAttention attention = self_attention(2);
  const Sequences sequences = sequences_of({3, 130, 66, 1});
  const Tensor x = gaussian(sequences.rows(), 70);
  const auto run = [&](const Ops& backend, const Tensor& rows, const Sequences& layout) {
    return backend.attention(backend.linear(rows, *pack(backend, weights), Activation::gelu),
                             layout, attention, {});
  };
  const Tensor together = run(*ops, x, sequences);

  for (const std::size_t threads : {1, 16}) {
    ThreadPool other_pool(threads);
    const auto other = GetParam().open(other_pool);
    EXPECT_TRUE(same_bits(run(*other, x, sequences), together));
    for (std::size_t s = 0; s < sequences.count(); ++s) {
      const std::size_t first = sequences.first_row(s);
      const std::size_t length = sequences.length(s);
      EXPECT_TRUE(same_bits(run(*other, rows_of(x, first, length), sequences_of({length})),
                            rows_of(together, first, length)));
    }
  }
}

TEST_P(Operation, ANonFiniteRowSpoilsItselfAndNoOther) {
  ThreadPool alone(
      1);  // So that Strassen's method, which mixes rows, is chosen where there is one.
  const auto serial = GetParam().open(alone);
  const auto packed = pack(*serial, layer(20, 12));
  const Tensor clean = gaussian(130, 20);
  const Tensor spoilt = clean.to_float();
  spoilt.row(0)[3] = NAN;
  for (const Activation activation : kActivations) {
    const Tensor y = serial->linear(spoilt, *packed, activation);
    EXPECT_TRUE(std::all_of(y.row(0), y.row(1), [](float v) { return std::isnan(v); }));
    EXPECT_TRUE(
        same_bits(rows_of(y, 1, 129), rows_of(serial->linear(clean, *packed, activation), 1, 129)));
  }
  spoilt.row(0)[3] = INFINITY;
  EXPECT_FALSE(serial->linear(spoilt, *packed, Activation::identity).all_finite());
}

TEST_P(Operation, AttentionAndPoolingPassANaNOn) {
  for (const std::size_t length : {5, 130}) {
    for (const std::size_t column : {0, 8, 16}) {  // A query, a key, a value.
      const Tensor qkv = gaussian(length, 24);
      qkv.row(2)[column] = NAN;
      const Tensor context = ops->attention(qkv, sequences_of({length}), self_attention(1), {});
      const Pooling max[] = {Pooling::max};
      EXPECT_FALSE(ops->pool(context, sequences_of({length}), max, 0).all_finite());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Operation, ::testing::ValuesIn(all_backends()), backend_name);
#ifdef MPNET_STAND_IN
INSTANTIATE_TEST_SUITE_P(Gpu, Operation, ::testing::ValuesIn(gpu_backends()), backend_name);
#endif

}  // namespace
}  // namespace mpnet::testing

#include "backends/reference/reference_ops.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/host_ops.h"

namespace mpnet {
namespace {

using Row = std::vector<double>;

struct PlainLinear final : PackedLinear {
  std::vector<std::vector<float>> weights;  // A row for each output.
  std::vector<float> biases;
};

double dot(const float* a, const float* b, std::size_t count) {
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

Row affine(const float* x, const PlainLinear& layer) {
  Row y(layer.biases.begin(), layer.biases.end());
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] += dot(x, layer.weights[i].data(), layer.weights[i].size());
  }
  return y;
}

double activate(double x, Activation activation) {
  switch (activation) {
    case Activation::gelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::relu:
      return x < 0 ? 0 : x;
    case Activation::silu:
      return x / (1 + std::exp(-x));
    case Activation::tanh:
      return std::tanh(x);
    case Activation::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::identity:
      break;
  }
  return x;
}

void add_norm(Row x, const float* residual, const LayerNorm& norm, float* out) {
  const auto width = static_cast<double>(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += residual[i];
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / width;
  for (double& value : x) value -= mean;
  const double variance = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / width;
  const double scale = 1 / std::sqrt(variance + norm.epsilon);
  for (std::size_t i = 0; i < x.size(); ++i) {
    out[i] = static_cast<float>(x[i] * scale * norm.gain.row(0)[i] + norm.bias.row(0)[i]);
  }
}

constexpr double kHidden = -HUGE_VAL;

void softmax(Row& scores) {
  if (std::ranges::count(scores, kHidden) == std::ssize(scores))
    return scores.assign(scores.size(), 0);
  const double largest = *std::max_element(scores.begin(), scores.end());
  for (double& score : scores) score = std::exp(score - largest);
  const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (double& score : scores) score /= total;
}

// One head of sequence s.
void attend(const Tensor& qkv, const Sequences& sequences, std::size_t s,
            const SelfAttention& layer, const AttentionOptions& options, std::size_t head,
            const Tensor& out) {
  const std::size_t first = sequences.first_row(s);
  const std::size_t length = sequences.length(s);
  const std::size_t width = out.columns();
  const std::size_t depth = width / layer.heads();
  const auto queries = [&](std::size_t token) { return qkv.row(first + token) + head * depth; };
  const auto keys = [&](std::size_t token) { return queries(token) + width; };
  const auto values = [&](std::size_t token) { return queries(token) + 2 * width; };
  const auto place = [&](std::size_t token) {
    return options.places.empty() ? static_cast<std::ptrdiff_t>(token)
                                  : options.places[first + token];
  };

  Row scores(length);
  for (std::size_t query = 0; query < length; ++query) {
    const std::size_t pair = sequences.first_pair(s) + query * length;
    for (std::size_t key = 0; key < length; ++key) {
      scores[key] = dot(queries(query), keys(key), depth) / std::sqrt(static_cast<double>(depth)) +
                    layer.bias.row(head)[layer.column(place(key) - place(query))];
      if (!options.visible.empty() && options.visible[pair + key] == 0) scores[key] = kHidden;
    }
    softmax(scores);
    if (options.probabilities != nullptr)
      std::ranges::copy(scores, options.probabilities->row(head) + pair);
    for (std::size_t i = 0; i < depth; ++i) {
      double sum = 0;
      for (std::size_t key = 0; key < length; ++key) sum += scores[key] * values(key)[i];
      out.row(first + query)[head * depth + i] = static_cast<float>(sum);
    }
  }
}

class ReferenceOps final : public HostOps {
 public:
  std::unique_ptr<PackedLinear> pack(std::span<const LinearWeights> layers,
                                     Arithmetic /*arithmetic*/) const override {
    auto packed = std::make_unique<PlainLinear>();
    for (const auto& [weight, bias] : layers) {
      const std::size_t first = packed->biases.size();
      packed->biases.resize(first + weight.rows());
      if (!bias.empty()) bias.copy_row(0, &packed->biases[first]);
      for (std::size_t r = 0; r < weight.rows(); ++r) {
        weight.copy_row(r, packed->weights.emplace_back(weight.columns()).data());
      }
    }
    return packed;
  }

  Tensor embed_norm(std::span<const std::int32_t> ids, std::span<const std::int32_t> position_ids,
                    const EmbeddingTables& tables) const override {
    Tensor out = Tensor::temporary(ids.size(), tables.words.columns());
    std::vector<float> word(out.columns());
    std::vector<float> position(out.columns());
    for (std::size_t t = 0; t < ids.size(); ++t) {
      look_up(tables, ids[t], position_ids[t], word.data(), position.data());
      add_norm(Row(word.begin(), word.end()), position.data(), tables.norm, out.row(t));
    }
    return out;
  }

  Tensor linear(const Tensor& x, const PackedLinear& layer, Activation activation) const override {
    const auto& plain = static_cast<const PlainLinear&>(layer);
    Tensor out = Tensor::temporary(x.rows(), plain.biases.size());
    for (std::size_t t = 0; t < x.rows(); ++t) {
      const Row y = affine(x.row(t), plain);
      std::transform(y.begin(), y.end(), out.row(t),
                     [&](double value) { return static_cast<float>(activate(value, activation)); });
    }
    return out;
  }

  Tensor linear_add_norm(const Tensor& x, const PackedLinear& layer, const Tensor& residual,
                         const LayerNorm& norm) const override {
    const auto& plain = static_cast<const PlainLinear&>(layer);
    Tensor out = Tensor::temporary(x.rows(), residual.columns());
    for (std::size_t t = 0; t < x.rows(); ++t) {
      add_norm(affine(x.row(t), plain), residual.row(t), norm, out.row(t));
    }
    return out;
  }

  Tensor layer_norm(const Tensor& x, const LayerNorm& norm) const override {
    Tensor out = Tensor::temporary(x.rows(), x.columns());
    for (std::size_t t = 0; t < x.rows(); ++t)
      add_norm(Row(x.columns()), x.row(t), norm, out.row(t));
    return out;
  }

  Tensor attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                   const AttentionOptions& options) const override {
    Tensor out = Tensor::temporary(qkv.rows(), qkv.columns() / 3);
    if (options.probabilities != nullptr) {
      *options.probabilities =
          Tensor::temporary(layer.heads(), sequences.first_pair(sequences.count()));
    }
    for (std::size_t s = 0; s < sequences.count(); ++s) {
      for (std::size_t head = 0; head < layer.heads(); ++head) {
        attend(qkv, sequences, s, layer, options, head, out);
      }
    }
    return out;
  }
};

}  // namespace

std::unique_ptr<Ops> make_reference_ops() { return std::make_unique<ReferenceOps>(); }

}  // namespace mpnet

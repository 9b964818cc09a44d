#include "train/tape.h"

#include <algorithm>

#include "base/random.h"
#include "model/relative_bias.h"
#include "ops/host_ops.h"

namespace mpnet {
namespace {

// It holds no weights, so it never goes stale.
struct TrainedLinear final : PackedLinear {
  struct Part {
    Block columns_of(const Tensor& y) const {
      return Block::of(y).column_range(first_output, weight->values.rows());
    }

    Parameter* weight;
    Parameter* bias;  // Or null.
    std::size_t first_output;
  };

  std::vector<Part> parts;
  std::size_t outputs = 0;
  Arithmetic arithmetic = Arithmetic::float32;
};

void add_row(const Tensor& from, std::size_t row, float* to) {
  std::transform(from.row(row), from.row(row + 1), to, to, std::plus{});
}

}  // namespace

void Tape::start(std::uint64_t key, Keep keep) {
  key_ = key;
  keep_ = keep;
  dropouts_ = 0;
  steps_.clear();
  slots_.clear();
}

Tape::Slot Tape::slot_of(const Tensor& x) const {
  const auto found = slots_.find(x.memory());
  return found == slots_.end() ? nullptr : found->second;
}

// Nothing is added in place, so one gradient may go to several slots.
void Tape::send(const Slot& slot, const Tensor& gradient) const {
  if (slot) *slot = slot->empty() ? gradient : ops_.add(*slot, gradient);
}

Tensor Tape::record(Tensor output, Backward backward) const {
  if (keep_ == Keep::nothing) return output;
  steps_.emplace_back(slots_[output.memory()] = std::make_shared<Tensor>(), std::move(backward));
  return output;
}

Tensor Tape::record(Tensor output, const Tensor& x,
                    std::function<Tensor(const Tensor&)> backward) const {
  return record(std::move(output), [this, slot = slot_of(x), backward = std::move(backward)](
                                       const Tensor& gradient) { send(slot, backward(gradient)); });
}

void Tape::unwind(const Tensor& output, const Tensor& gradient, std::size_t first_step) const {
  send(slot_of(output), gradient);
  while (steps_.size() > first_step) {
    const auto [slot, backward] = std::move(steps_.back());
    steps_.pop_back();
    if (!slot->empty()) backward(std::exchange(*slot, {}));
  }
}

Tensor Tape::repeatable(const Tensor& x, const std::function<Tensor(const Tensor&)>& stage) const {
  if (keep_ != Keep::stage_inputs) return stage(x);
  const std::uint64_t dropouts = dropouts_;
  keep_ = Keep::nothing;
  Tensor output = stage(x);
  keep_ = Keep::stage_inputs;
  return record(std::move(output), [this, x, stage, dropouts](const Tensor& gradient) {
    dropouts_ = dropouts;
    keep_ = Keep::everything;
    const std::size_t first_step = steps_.size();
    unwind(stage(x), gradient, first_step);
  });
}

Dropout Tape::next_dropout(float rate) const { return {subkey(key_, dropouts_++), rate}; }

Tensor Tape::dropout(const Tensor& x, float rate) const {
  if (rate == 0) return x;
  const auto drop = [this, mask = next_dropout(rate)](const Tensor& values) {
    return training_.drop(values, mask);
  };
  return record(drop(x), x, drop);
}

Tensor Tape::embed_norm(std::span<const std::int32_t> ids,
                        std::span<const std::int32_t> position_ids,
                        const EmbeddingTables& tables) const {
  const Tensor words = Tensor::temporary(ids.size(), tables.words.columns());
  const Tensor positions = Tensor::temporary(ids.size(), words.columns());
  for (std::size_t t = 0; t < ids.size(); ++t)
    look_up(tables, ids[t], position_ids[t], words.row(t), positions.row(t));

  const auto backward = [this, &tables, word_rows = std::vector(ids.begin(), ids.end()),
                         position_rows = std::vector(position_ids.begin(), position_ids.end())](
                            const Tensor& gradient) {
    const auto scatter = [&](const Tensor& table, const std::vector<std::int32_t>& rows) {
      Parameter& parameter = store_.owner_of(table);
      for (std::size_t t = 0; t < rows.size(); ++t) {
        if (rows[t] != tables.padding_row)
          add_row(gradient, t, parameter.gradient_to_add_to(rows[t]));
      }
    };
    scatter(tables.words, word_rows);
    scatter(tables.positions, position_rows);
    if (!tables.types.empty())
      training_.sum_rows(Block::of(gradient), store_.owner_of(tables.types).gradient_to_add_to(0));
  };
  return layer_norm(record(ops_.add(words, positions), backward), tables.norm);
}

std::unique_ptr<PackedLinear> Tape::pack(std::span<const LinearWeights> layers,
                                         Arithmetic arithmetic) const {
  auto linear = std::make_unique<TrainedLinear>();
  linear->arithmetic = arithmetic;
  for (const auto& [weight, bias] : layers) {
    linear->parts.push_back({&store_.owner_of(weight),
                             bias.empty() ? nullptr : &store_.owner_of(bias), linear->outputs});
    linear->outputs += weight.rows();
  }
  return linear;
}

Tensor Tape::affine(const Tensor& x, const PackedLinear& layer,
                    std::function<Tensor()> x_again) const {
  const auto& linear = static_cast<const TrainedLinear&>(layer);
  Tensor y = Tensor::temporary(x.rows(), linear.outputs);
  for (const TrainedLinear::Part& part : linear.parts) {
    training_.multiply({.left = Block::of(x),
                        .right = Block::of(part.weight->values).transposed(),
                        .out = part.columns_of(y),
                        .bias = part.bias == nullptr ? nullptr : part.bias->values.row(0),
                        .arithmetic = linear.arithmetic});
  }

  return record(std::move(y), [this, &linear, slot = slot_of(x),
                               x_again = std::move(x_again)](const Tensor& of_y) {
    const Tensor input = x_again();
    const Tensor of_x = Tensor::temporary(input.rows(), input.columns());
    for (const TrainedLinear::Part& part : linear.parts) {
      Parameter& weight = *part.weight;
      const Block given = part.columns_of(of_y);
      const bool accumulate = weight.has_gradient();
      if (!accumulate) weight.mark_written();
      training_.multiply({.left = given.transposed(),
                          .right = Block::of(input),
                          .out = Block::of(weight.gradient_to_add_to()),
                          .accumulate = accumulate,
                          .arithmetic = linear.arithmetic});
      if (part.bias != nullptr) training_.sum_rows(given, part.bias->gradient_to_add_to(0));
      if (!slot) continue;
      training_.multiply({.left = given,
                          .right = Block::of(weight.values),
                          .out = Block::of(of_x),
                          .accumulate = part.first_output > 0,
                          .arithmetic = linear.arithmetic});
    }
    send(slot, of_x);
  });
}

Tensor Tape::activate(const Tensor& x, Activation activation) const {
  if (activation == Activation::identity) return x;
  return record(training_.activate(x, activation), x,
                [this, x, activation](const Tensor& gradient) {
                  return training_.activate_backward(x, activation, gradient);
                });
}

Tensor Tape::linear(const Tensor& x, const PackedLinear& layer, Activation activation) const {
  return activate(affine(x, layer, [x] { return x; }), activation);
}

Tensor Tape::linear_add_norm(const Tensor& x, const PackedLinear& layer, const Tensor& residual,
                             const LayerNorm& norm) const {
  return layer_norm(add(dropout(linear(x, layer, Activation::identity), norm.dropout), residual),
                    norm);
}

// The activated values would be a quarter of all that is kept, and are cheap to compute again.
Tensor Tape::feed_forward(const Tensor& x, const PackedLinear& up, Activation activation,
                          const PackedLinear& down, const LayerNorm& norm) const {
  const Tensor inner = linear(x, up, Activation::identity);
  const Tensor y = affine(activate(inner, activation), down, [this, inner, activation] {
    return training_.activate(inner, activation);
  });
  return layer_norm(add(dropout(y, norm.dropout), x), norm);
}

Tensor Tape::attention(const Tensor& qkv, const Sequences& sequences, const SelfAttention& layer,
                       const AttentionOptions& options) const {
  SelfAttention current = layer;
  if (!layer.bias_by_bucket.empty()) {
    std::size_t longest = 0;
    for (std::size_t s = 0; s < sequences.count(); ++s)
      longest = std::max(longest, sequences.length(s));
    current.bias = bias_by_offset(layer.bias_by_bucket, longest);
  }
  AttentionOptions dropping = options;
  dropping.dropout = next_dropout(layer.dropout);
  Tensor context = ops_.attention(qkv, sequences, current, dropping);

  dropping.probabilities = nullptr;
  return record(std::move(context), qkv, [=, this, &sequences](const Tensor& gradient) {
    const Tensor of_bias = Tensor::cleared(current.bias.rows(), current.bias.columns());
    Tensor of_qkv =
        training_.attention_backward(qkv, sequences, current, dropping, gradient, of_bias);
    if (!current.bias_by_bucket.empty())
      bias_by_offset_backward(of_bias,
                              store_.owner_of(current.bias_by_bucket).gradient_to_add_to());
    return of_qkv;
  });
}

Tensor Tape::layer_norm(const Tensor& x, const LayerNorm& norm) const {
  return record(ops_.layer_norm(x, norm), x, [this, x, norm](const Tensor& gradient) {
    return training_.layer_norm_backward(x, norm, gradient,
                                         store_.owner_of(norm.gain).gradient_to_add_to(0),
                                         store_.owner_of(norm.bias).gradient_to_add_to(0));
  });
}

Tensor Tape::gather_rows(const Tensor& x, std::span<const std::size_t> rows) const {
  return record(ops_.gather_rows(x, rows), x, [rows, height = x.rows()](const Tensor& gradient) {
    Tensor of_x = Tensor::cleared(height, gradient.columns());
    for (std::size_t r = 0; r < rows.size(); ++r) add_row(gradient, r, of_x.row(rows[r]));
    return of_x;
  });
}

Tensor Tape::pool(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
                  std::size_t skip) const {
  return record(ops_.pool(x, sequences, modes, skip), x, [=, &sequences](const Tensor& gradient) {
    return pool_backward(x, sequences, modes, skip, gradient);
  });
}

Tensor Tape::normalize(const Tensor& x) const {
  return record(ops_.normalize(x), x,
                [x](const Tensor& gradient) { return normalize_backward(x, gradient); });
}

Tensor Tape::add(const Tensor& a, const Tensor& b) const {
  return record(ops_.add(a, b),
                [this, of_a = slot_of(a), of_b = slot_of(b)](const Tensor& gradient) {
                  send(of_a, gradient);
                  send(of_b, gradient);
                });
}

}  // namespace mpnet

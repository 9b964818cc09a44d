#include "tasks/padded_batch.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "base/position_ids.h"
#include "runtime/batching.h"

namespace mpnet {
namespace {

void require_below(std::string_view name, const IntArray& array, std::size_t limit,
                   std::string_view range) {
  const auto values = array.values();
  const auto wrong = std::ranges::find_if(
      values, [&](std::int64_t x) { return x < 0 || static_cast<std::size_t>(x) >= limit; });
  if (wrong == values.end()) return;
  Shape index = array.shape();
  std::size_t rest = wrong - values.begin();
  for (std::size_t i = index.size(); i-- > 0;) rest /= std::exchange(index[i], rest % index[i]);
  fail<InputError>("{}{} is {}, which is outside {}", name, index, *wrong, range);
}

}  // namespace

void require_shape(std::string_view name, const Shape& actual, const Shape& expected) {
  if (actual != expected)
    fail<InputError>("{} has shape {}, but should have {}", name, actual, expected);
}

ModelInputs ModelInputs::from(std::span<const Encoding> encodings) {
  std::size_t length = 0;
  for (const Encoding& encoding : encodings) length = std::max(length, encoding.ids.size());
  IntArray ids = IntArray::filled({encodings.size(), length});
  IntArray mask = ids;
  for (std::size_t r = 0; r < encodings.size(); ++r) {
    std::ranges::fill(ids.at({r}), std::max(0, encodings[r].pad_id));
    std::ranges::copy(encodings[r].ids, ids.at({r}).begin());
    std::ranges::copy(encodings[r].attention_mask(), mask.at({r}).begin());
  }
  return {std::move(ids), std::move(mask)};
}

PaddedBatch::PaddedBatch(const ModelInputs& inputs, const MPNetConfig& config) : inputs_(inputs) {
  const Shape& shape = inputs.input_ids.shape();
  if (shape.size() != 2)
    fail<InputError>("input_ids has shape {}, but should be batch × length", shape);
  length_ = shape[1];
  require_below("input_ids", inputs.input_ids, config.vocab_size,
                fmt::format("the vocabulary of {} tokens", config.vocab_size));
  if (const auto& mask = inputs.attention_mask) {
    full_mask_ = mask->shape().size() > 2;
    const Shape full = mask->shape().size() == 4 ? Shape{shape[0], 1, length_, length_}
                                                 : Shape{shape[0], length_, length_};
    require_shape("attention_mask", mask->shape(), full_mask_ ? full : shape);
    require_below("attention_mask", *mask, 2, "0 and 1");
  }
  if (const auto& positions = inputs.position_ids) {
    if (positions->shape() != Shape{1, length_})
      require_shape("position_ids", positions->shape(), shape);
    require_below("position_ids", *positions, config.max_position_embeddings,
                  fmt::format("the table of {} positions", config.max_position_embeddings));
  }

  kept_.resize(shape[0]);
  positions_.resize(shape[0]);
  for (std::size_t row = 0; row < rows(); ++row) {
    keep_unmasked(row, padding_id(config));
    if (kept_[row].empty()) fail<InputError>("input_ids[{}] has no token that is not masked", row);
    read_positions(row, config);
  }
}

// In a full mask, a token is masked if it neither sees nor is seen.
void PaddedBatch::keep_unmasked(std::size_t row, std::int32_t padding_id) {
  const auto ids = inputs_.input_ids.at({row});
  const auto mask = inputs_.attention_mask ? inputs_.attention_mask->at({row}) : ids.first(0);
  for (std::size_t t = 0; t < length_; ++t) {
    bool kept = mask.empty() ? ids[t] != padding_id : !full_mask_ && mask[t] == 1;
    for (std::size_t other = 0; full_mask_ && !kept && other < length_; ++other) {
      kept = mask[t * length_ + other] == 1 || mask[other * length_ + t] == 1;
    }
    if (kept) kept_[row].push_back(static_cast<std::int32_t>(t));
  }
}

void PaddedBatch::read_positions(std::size_t row, const MPNetConfig& config) {
  if (const auto& given = inputs_.position_ids) {
    const auto values = given->at({given->shape()[0] == 1 ? 0 : row});
    return positions_[row].assign(values.begin(), values.end());
  }
  const auto ids = inputs_.input_ids.at({row});
  append_position_ids(std::vector<std::int32_t>(ids.begin(), ids.end()), padding_id(config),
                      positions_[row]);
  for (const std::int32_t t : kept_[row]) {
    if (static_cast<std::size_t>(positions_[row][t]) < config.max_position_embeddings) continue;
    fail<InputError>(
        "input_ids[{}] has more than the {} tokens that the position table holds; truncate it", row,
        longest_sequence(config));
  }
}

bool PaddedBatch::is_masked(std::size_t row, std::size_t position) const {
  return !std::ranges::binary_search(kept_[row], static_cast<std::int32_t>(position));
}

TokenBatch PaddedBatch::pack(Offsets rows, std::size_t longest_plain) const {
  TokenBatch batch;
  bool plain = true;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    const std::vector<std::int32_t>& kept = kept_[row];
    const auto ids = inputs_.input_ids.at({row});
    const auto mask =
        full_mask_ && inputs_.attention_mask ? inputs_.attention_mask->at({row}) : ids.first(0);
    batch.sequences.append(kept.size());
    plain =
        plain && kept.size() <= longest_plain && kept.back() - kept.front() + 1 == std::ssize(kept);
    for (const std::int32_t t : kept) {
      batch.ids.push_back(static_cast<std::int32_t>(ids[t]));
      batch.position_ids.push_back(positions_[row][t]);
      batch.places.push_back(t);
      if (!full_mask_) continue;
      for (const std::int32_t key : kept) batch.visible.push_back(mask[t * length_ + key]);
    }
  }
  if (plain) batch.places.clear();
  return batch;
}

void PaddedBatch::unpack_tokens(const Tensor& packed, Offsets rows, FloatArray& out) const {
  std::size_t next = 0;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    for (const std::size_t t : kept_[row]) packed.copy_row(next++, out.at({row, t}).data());
  }
}

void PaddedBatch::unpack_attention(const Tensor& packed, Offsets rows, FloatArray& out) const {
  for (std::size_t head = 0; head < packed.rows(); ++head) {
    const float* next = packed.row(head);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (const std::size_t query : kept_[row]) {
        const std::span<float> probabilities = out.at({row, head, query});
        for (const std::int32_t key : kept_[row]) probabilities[key] = *next++;
      }
    }
  }
}

void PaddedBatch::run_rows(const Network& network, const Wanted& wanted, Offsets rows) const {
  const TokenBatch batch = pack(rows, longest_sequence(network.config()));
  std::vector<std::size_t> firsts(rows.size());
  for (std::size_t s = 0; s < firsts.size(); ++s) firsts[s] = batch.sequences.first_row(s);

  ForwardOptions options;
  if (wanted.sequence == nullptr && wanted.every_token == nullptr && !inputs_.output_hidden_states)
    options.rows = firsts;
  if (inputs_.output_hidden_states) {
    options.on_hidden_state =
        [&, next = wanted.layers->hidden_states.begin()](const Tensor& x) mutable {
          unpack_tokens(network.to_host(x), rows, *next++);
        };
  }
  if (inputs_.output_attentions) {
    options.on_attention = [&, next = wanted.layers->attentions.begin()](const Tensor& x) mutable {
      unpack_attention(network.to_host(x), rows, *next++);
    };
  }
  const Tensor x = network.encoder().forward(batch, options);

  const auto head_of = [&](const Tensor& tokens) {
    return network.to_host(network.head_layers().forward(tokens));
  };
  if (wanted.sequence != nullptr) unpack_tokens(network.to_host(x), rows, *wanted.sequence);
  if (wanted.every_token != nullptr) unpack_tokens(head_of(x), rows, *wanted.every_token);
  if (wanted.first_token == nullptr) return;
  const Tensor outputs = head_of(options.rows ? x : network.engine().ops().gather_rows(x, firsts));
  std::copy_n(outputs.row(0), outputs.size(), wanted.first_token->at({rows.begin}).data());
}

void PaddedBatch::run(const Network& network, const Wanted& wanted) const {
  const MPNetConfig& config = network.config();
  const Shape states{rows(), length_, config.hidden_size};
  const std::size_t outputs = network.head_layers().outputs();
  if (wanted.sequence != nullptr) *wanted.sequence = FloatArray::filled(states);
  if (wanted.first_token != nullptr) *wanted.first_token = FloatArray::filled({rows(), outputs});
  if (wanted.every_token != nullptr)
    *wanted.every_token = FloatArray::filled({rows(), length_, outputs});
  for (std::size_t layer = 0; layer <= config.num_hidden_layers; ++layer) {
    if (inputs_.output_hidden_states)
      wanted.layers->hidden_states.push_back(FloatArray::filled(states));
    if (!inputs_.output_attentions || layer == 0) continue;
    wanted.layers->attentions.push_back(
        FloatArray::filled({rows(), config.num_attention_heads, length_, length_}));
  }

  std::vector<std::size_t> lengths(rows());
  for (std::size_t row = 0; row < rows(); ++row) lengths[row] = kept_[row].size();
  for_each_batch(network.engine(), lengths, [&](std::size_t begin, std::size_t end) {
    run_rows(network, wanted, {begin, end});
  });
}

}  // namespace mpnet

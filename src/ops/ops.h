#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/tensor.h"
#include "mpnet/error.h"
#include "mpnet/settings.h"

namespace mpnet {

/// How one layer's products are computed. Fine int16 has a scale for each short stretch of a row
/// rather than one for the whole, which is some four times as precise.
enum class Arithmetic { float32, fine_int16, int16, int8, float16, bfloat16 };

enum class Activation { identity, gelu, gelu_tanh, relu, silu, tanh, sigmoid };

/// Where the sequences lie among a batch's rows. There is no padding between them.
class Sequences {
 public:
  void append(std::size_t length) {
    offsets_.push_back(offsets_.back() + length);
    pair_offsets_.push_back(pair_offsets_.back() + length * length);
  }

  std::size_t count() const { return offsets_.size() - 1; }
  std::size_t first_row(std::size_t i) const { return offsets_[i]; }
  std::size_t length(std::size_t i) const { return offsets_[i + 1] - offsets_[i]; }
  std::size_t rows() const { return offsets_.back(); }

  /// Where a sequence's length × length matrix starts, if they all lie end to end.
  std::size_t first_pair(std::size_t i) const { return pair_offsets_[i]; }

 private:
  std::vector<std::size_t> offsets_{0};
  std::vector<std::size_t> pair_offsets_{0};
};

/// A linear layer as a checkpoint has it.
struct LinearWeights {
  Tensor weight;  ///< outputs × inputs
  Tensor bias;    ///< 1 × outputs, or empty
};

/// A linear layer in the layout and the arithmetic of the back end that packed it.
class PackedLinear {
 public:
  virtual ~PackedLinear() = default;
};

struct LayerNorm {
  Tensor gain;  ///< 1 × width
  Tensor bias;  ///< 1 × width
  float epsilon = 0;
  float dropout = 0;  ///< In training, of the product that `linear_add_norm` adds to the residual.
};

struct EmbeddingTables {
  Tensor words;      ///< vocabulary × width, in any type
  Tensor positions;  ///< positions × width, in any type
  LayerNorm norm;
  std::int32_t zero_row = -1;     ///< This row of both tables counts as zeros,
  std::int32_t padding_row = -1;  ///< and this one learns nothing.
  Tensor types{};                 ///< If there are any, the first is added to every position.
};

struct SelfAttention {
  /// heads × (2n - 1), for sequences of up to n tokens. Column n - 1 + key - query is added to the
  /// scaled score, so one query's scores read one contiguous slice.
  Tensor bias;
  Arithmetic arithmetic = Arithmetic::float32;
  // For training.
  Tensor bias_by_bucket{};  ///< The parameter that `bias` spreads out, if there is one.
  float dropout = 0;

  std::size_t heads() const { return bias.rows(); }
  std::size_t first_column(std::size_t query) const { return bias.columns() / 2 - query; }

  /// For key - query. The table's ends stand for every greater distance.
  std::size_t column(std::ptrdiff_t offset) const {
    const auto reach = static_cast<std::ptrdiff_t>(bias.columns() / 2);
    return static_cast<std::size_t>(reach + std::clamp(offset, -reach, reach));
  }
};

/// Zeroes a share of the elements, and scales up the rest. Which ones depends only on the key and
/// their places, so no mask is stored.
struct Dropout {
  std::uint64_t key = 0;
  float rate = 0;
};

/// What makes attention general. Each part may be left empty.
struct AttentionOptions {
  /// A token's place for the bias, rather than its index. Sequences longer than the table need
  /// them.
  std::span<const std::int32_t> places{};
  /// For each sequence, queries × keys: 0 hides the key. A query that sees none gives zeros.
  std::span<const std::uint8_t> visible{};
  /// Receives heads × (queries × keys for each sequence).
  Tensor* probabilities = nullptr;
  /// Of the probabilities, after they have been received. Only back ends that train take it.
  Dropout dropout{};
};

/// The same work in smaller batches may succeed.
class DeviceMemoryError : public Error {
 public:
  DeviceMemoryError() : Error("the GPU has too little free memory for this model and one text") {}
};

/// The operations that models are written in. Activations are tokens × width, and `download` gives
/// them as float32.
///
/// Every call is re-entrant. A result's rows depend only on their own sequence, down to the bit,
/// and a NaN in an input reaches the output rather than being rounded or clamped away.
class Ops {
 public:
  virtual ~Ops() = default;

  /// Hands a float32 parameter, or an embedding table of any type, to the back end.
  virtual Tensor upload(const Tensor& host) const = 0;
  virtual void download(const Tensor& x, std::span<float> host) const = 0;

  /// Packs layers that share their input into one, whose outputs are theirs side by side.
  virtual std::unique_ptr<PackedLinear> pack(std::span<const LinearWeights> layers,
                                             Arithmetic arithmetic) const = 0;

  /// LayerNorm(words[ids] + (positions[position_ids] + types[0]))
  virtual Tensor embed_norm(std::span<const std::int32_t> ids,
                            std::span<const std::int32_t> position_ids,
                            const EmbeddingTables& tables) const = 0;

  /// activation(x Wᵀ + b)
  virtual Tensor linear(const Tensor& x, const PackedLinear& layer,
                        Activation activation) const = 0;

  /// LayerNorm(x Wᵀ + b + residual)
  virtual Tensor linear_add_norm(const Tensor& x, const PackedLinear& layer, const Tensor& residual,
                                 const LayerNorm& norm) const = 0;

  /// LayerNorm(down(activation(up(x))) + x)
  virtual Tensor feed_forward(const Tensor& x, const PackedLinear& up, Activation activation,
                              const PackedLinear& down, const LayerNorm& norm) const {
    return linear_add_norm(linear(x, up, activation), down, x, norm);
  }

  /// softmax(Q Kᵀ / √d + bias) V within each sequence and head. A row of `qkv` holds a token's
  /// queries, then its keys, then its values.
  virtual Tensor attention(const Tensor& qkv, const Sequences& sequences,
                           const SelfAttention& layer, const AttentionOptions& options) const = 0;

  /// attention(qkv(x))
  virtual Tensor self_attention(const Tensor& x, const PackedLinear& qkv,
                                const Sequences& sequences, const SelfAttention& layer,
                                const AttentionOptions& options) const {
    return attention(linear(x, qkv, Activation::identity), sequences, layer, options);
  }

  virtual Tensor layer_norm(const Tensor& x, const LayerNorm& norm) const = 0;

  virtual Tensor gather_rows(const Tensor& x, std::span<const std::size_t> rows) const = 0;

  /// A row for each sequence, with the modes' results side by side. The first `skip` tokens of a
  /// sequence take no part, except that its last token always does.
  virtual Tensor pool(const Tensor& x, const Sequences& sequences, std::span<const Pooling> modes,
                      std::size_t skip) const = 0;

  /// Scales each row to length 1. A row of zeros stays so.
  virtual Tensor normalize(const Tensor& x) const = 0;

  virtual Tensor add(const Tensor& a, const Tensor& b) const = 0;

  /// Only a tape drops anything.
  virtual Tensor dropout(const Tensor& x, float /*rate*/) const { return x; }

  /// stage(x). A tape may keep only `x`, and call `stage` again when it needs the gradients, so
  /// what that refers to must last until then.
  virtual Tensor repeatable(const Tensor& x,
                            const std::function<Tensor(const Tensor&)>& stage) const {
    return stage(x);
  }

  /// stage(x), of the same width. A key always stands for the same operations on the same shapes,
  /// so a device may record them once and then launch them together.
  virtual Tensor replayable(std::uint64_t /*key*/, const Tensor& x,
                            FunctionRef<Tensor(const Tensor&)> stage) const {
    return stage(x);
  }
};

}  // namespace mpnet

#pragma once

#include <vector>

#include "mpnet/models.h"
#include "runtime/network.h"

namespace mpnet {

/// Throws InputError unless the shapes are equal.
void require_shape(std::string_view name, const Shape& actual, const Shape& expected);

/// The public, padded form of a batch. It packs the tokens on the way in and unpacks the results.
class PaddedBatch {
 public:
  /// Checks the inputs, which must outlive it.
  PaddedBatch(const ModelInputs& inputs, const MPNetConfig& config);

  std::size_t rows() const { return kept_.size(); }
  std::size_t length() const { return length_; }
  bool is_masked(std::size_t row, std::size_t position) const;

  /// Each destination that is not null is given its shape and filled.
  struct Wanted {
    LayerOutputs* layers;
    FloatArray* sequence = nullptr;     ///< batch × length × width
    FloatArray* first_token = nullptr;  ///< The head's output: batch × outputs
    FloatArray* every_token = nullptr;  ///< The head's output: batch × length × outputs
  };

  void run(const Network& network, const Wanted& wanted) const;

 private:
  void keep_unmasked(std::size_t row, std::int32_t padding_id);
  void read_positions(std::size_t row, const MPNetConfig& config);

  TokenBatch pack(Offsets rows, std::size_t longest_plain) const;
  void run_rows(const Network& network, const Wanted& wanted, Offsets rows) const;
  void unpack_tokens(const Tensor& packed, Offsets rows, FloatArray& out) const;
  void unpack_attention(const Tensor& packed, Offsets rows, FloatArray& out) const;

  const ModelInputs& inputs_;
  std::size_t length_;
  bool full_mask_ = false;
  std::vector<std::vector<std::int32_t>> kept_;  // For each row, the places that are not masked.
  std::vector<std::vector<std::int32_t>> positions_;  // For each row, at every place.
};

}  // namespace mpnet

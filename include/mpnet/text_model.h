#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "mpnet/settings.h"
#include "mpnet/source.h"
#include "mpnet/tokenizer.h"

namespace mpnet {

class TextNetwork;

/// What an input will cost. Each model's `measure` finds it by tokenizing alone, and throws the
/// InputError, if any, that computing it would.
struct InputSize {
  std::size_t tokens = 0;  ///< That go through the encoder, special and repeated ones included.
  std::size_t scored = 1;  ///< The places that get a result: the whole, or its words or masks.
  bool truncated = false;
};

/// The base of every class that computes something from texts.
class TextModel : public Sourced {
 public:
  explicit TextModel(std::shared_ptr<const TextNetwork> network);

  MPNetTokenizer tokenizer() const;
  std::size_t max_length() const { return max_length_; }  ///< Of a text or a window, in tokens.
  Overflow overflow() const;
  std::size_t hidden_size() const;

  std::size_t threads() const;
  ComputeType compute_type() const;  ///< Never `automatic`.
  std::string_view instruction_set() const;

  /// A call of this many tokens keeps every thread busy, so a larger one is no more efficient.
  std::size_t batch_tokens() const;

 protected:
  TextModel() = default;

  std::shared_ptr<const TextNetwork> network_;
  std::size_t max_length_ = 0;
};

}  // namespace mpnet

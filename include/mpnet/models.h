#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "mpnet/array.h"
#include "mpnet/config.h"
#include "mpnet/settings.h"
#include "mpnet/source.h"
#include "mpnet/tokenizer.h"

namespace mpnet {

class Network;
enum class Head;

/// A label that takes no part in a loss.
inline constexpr std::int64_t kIgnoredLabel = -100;

/// A masked position takes no part in any softmax or loss, and its outputs are zeros.
struct ModelInputs {
  /// Ids and their mask, padded on the right as far as need be.
  static ModelInputs from(std::span<const Encoding> encodings);

  IntArray input_ids;  ///< batch × length
  /// Ones and zeros: batch × length, or batch × queries × keys. Unset masks the pad ids.
  std::optional<IntArray> attention_mask{};
  /// batch × length, or one row for all. They choose embeddings, and never reach the relative bias.
  std::optional<IntArray> position_ids{};
  bool output_hidden_states = false;
  bool output_attentions = false;
};

/// What every output has on request.
struct LayerOutputs {
  std::vector<FloatArray>
      hidden_states;  ///< The embeddings and each layer: batch × length × width.
  std::vector<FloatArray>
      attentions;  ///< Each layer's probabilities: batch × heads × length × length.
};

struct ModelOutput : LayerOutputs {
  FloatArray sequence_output;  ///< batch × length × width; transformers' `last_hidden_state`.
  /// batch × width, from the first token that is not masked. Unset if the checkpoint has no pooler.
  std::optional<FloatArray> pooled_output;
};

/// A loss is the mean over the labels that count, and NaN if none does.
struct HeadOutput : LayerOutputs {
  std::optional<float> loss;
  FloatArray logits;
};

struct MaskedLMOutput : HeadOutput {
  FloatArray sequence_output;
};

struct QuestionAnsweringOutput : LayerOutputs {
  std::optional<float> loss;
  FloatArray start_logits;  ///< batch × length. A masked position has the lowest finite value.
  FloatArray end_logits;
};

/// The base of the six models. Copies share one network, and any number of threads may call it.
class MPNetPretrainedModel : public Sourced {
 public:
  const MPNetConfig& config() const;
  ComputeType compute_type() const;  ///< Never `automatic`.

  /// Writes config.json and model.safetensors for transformers, making the folder if need be. The
  /// values are the source's, bit for bit, whatever the compute type.
  void save_pretrained(const std::filesystem::path& folder) const;

 protected:
  MPNetPretrainedModel(Head head, std::string_view model, const Settings& settings);
  MPNetPretrainedModel(Head head, const MPNetConfig& config, std::uint64_t seed,
                       const Settings& settings);

  const Network& network() const { return *network_; }

 private:
  std::shared_ptr<const Network> network_;
};

/// The two ways to make each model.
template <class Model>
class MPNetModelOf : public MPNetPretrainedModel {
 public:
  /// `model` is a folder or a hub id. Throws ModelError if the checkpoint lacks this head.
  static Model from_pretrained(std::string_view model = kDefaultModel,
                               const Settings& settings = {}) {
    return Model(Pretrained{model}, settings);
  }

  /// With random weights, which depend on the seed alone.
  explicit MPNetModelOf(const MPNetConfig& config, std::uint64_t seed = 0,
                        const Settings& settings = {})
      : MPNetPretrainedModel(Model::kHead, config, seed, settings) {}

 private:
  struct Pretrained {
    std::string_view model;
  };

  MPNetModelOf(Pretrained source, const Settings& settings)
      : MPNetPretrainedModel(Model::kHead, source.model, settings) {}
};

class MPNetModel : public MPNetModelOf<MPNetModel> {
 public:
  static const Head kHead;
  using MPNetModelOf::MPNetModelOf;

  ModelOutput operator()(const ModelInputs& inputs) const;
};

class MPNetForMaskedLM : public MPNetModelOf<MPNetForMaskedLM> {
 public:
  static const Head kHead;
  using MPNetModelOf::MPNetModelOf;

  /// The logits are batch × length × vocabulary, and the labels batch × length.
  MaskedLMOutput operator()(const ModelInputs& inputs,
                            const std::optional<IntArray>& labels = {}) const;
};

class MPNetForSequenceClassification : public MPNetModelOf<MPNetForSequenceClassification> {
 public:
  static const Head kHead;
  using MPNetModelOf::MPNetModelOf;

  /// The logits are batch × labels. The loss follows `problem_type`. If that is unset, one label
  /// means regression, integers one class each, and floats a probability for every label.
  HeadOutput operator()(const ModelInputs& inputs) const;
  HeadOutput operator()(const ModelInputs& inputs, const IntArray& labels) const;
  HeadOutput operator()(const ModelInputs& inputs, const FloatArray& labels) const;
};

class MPNetForMultipleChoice : public MPNetModelOf<MPNetForMultipleChoice> {
 public:
  static const Head kHead;
  using MPNetModelOf::MPNetModelOf;

  /// Each input has the choices as its second dimension, and the logits are batch × choices. In the
  /// layers' outputs the two are one dimension.
  HeadOutput operator()(const ModelInputs& inputs,
                        const std::optional<IntArray>& labels = {}) const;
};

class MPNetForTokenClassification : public MPNetModelOf<MPNetForTokenClassification> {
 public:
  static const Head kHead;
  using MPNetModelOf::MPNetModelOf;

  /// The logits are batch × length × labels, and the labels batch × length.
  HeadOutput operator()(const ModelInputs& inputs,
                        const std::optional<IntArray>& labels = {}) const;
};

class MPNetForQuestionAnswering : public MPNetModelOf<MPNetForQuestionAnswering> {
 public:
  static const Head kHead;
  using MPNetModelOf::MPNetModelOf;

  QuestionAnsweringOutput operator()(const ModelInputs& inputs) const;

  /// As in transformers, a position past the end is ignored and a negative one counts as 0.
  QuestionAnsweringOutput operator()(const ModelInputs& inputs, const IntArray& start_positions,
                                     const IntArray& end_positions) const;
};

}  // namespace mpnet

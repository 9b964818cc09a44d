#include "mpnet/models.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "model/losses.h"
#include "runtime/loading.h"
#include "tasks/padded_batch.h"
#include "tasks/text_network.h"

namespace mpnet {
namespace {

// The mean cross-entropy of each row of logits, which lie along the last dimension.
template <class Counts>
float mean_cross_entropy(const FloatArray& logits, const IntArray& labels, const Counts& counts,
                         bool over_all = false) {
  const std::size_t classes = logits.shape().back();
  double total = 0;
  double counted = 0;
  for (std::size_t i = 0; i < labels.values().size(); ++i) {
    const std::int64_t label = labels.values()[i];
    if (label == kIgnoredLabel) continue;
    if (label < 0 || static_cast<std::size_t>(label) >= classes) {
      fail<InputError>("a label is {}, but must be from 0 to {}, or -100 to be ignored", label,
                       classes - 1);
    }
    if (!counts(i)) continue;
    total += cross_entropy(logits.values().subspan(i * classes, classes), label);
    ++counted;
  }
  return static_cast<float>(total /
                            (over_all ? static_cast<double>(labels.values().size()) : counted));
}

// Unlike the task, the masked LM gives the logits and the vector of every token.
Use use_by_model(Head head) { return head == Head::masked_lm ? Use::tokens : use_by_task(head); }

// One label a row, with or without a dimension of its own.
void require_one_each(std::string_view name, const Shape& actual, std::size_t rows) {
  if (actual != Shape{rows, 1}) require_shape(name, actual, {rows});
}

float class_loss(const FloatArray& logits, const IntArray& labels) {
  require_one_each("labels", labels.shape(), logits.shape()[0]);
  return mean_cross_entropy(logits, labels, [](std::size_t) { return true; });
}

float value_loss(ProblemType type, const FloatArray& logits, const FloatArray& labels) {
  if (logits.shape()[1] != 1 || labels.shape() != Shape{logits.shape()[0]})
    require_shape("labels", labels.shape(), logits.shape());
  double total = 0;
  for (std::size_t i = 0; i < labels.values().size(); ++i) {
    const double logit = logits.values()[i];
    const double label = labels.values()[i];
    const bool regression = type == ProblemType::regression;
    if (regression ? !std::isfinite(label) : !(label >= 0 && label <= 1)) {
      fail<InputError>("a label is {}, but must be {}", label,
                       regression ? "finite" : "from 0 to 1");
    }
    total += regression ? (logit - label) * (logit - label) : binary_cross_entropy(logit, label);
  }
  return static_cast<float>(total / static_cast<double>(labels.values().size()));
}

ProblemType problem_type(const MPNetConfig& config, ProblemType by_labels) {
  return config.problem_type.value_or(config.num_labels == 1 ? ProblemType::regression : by_labels);
}

void label_tokens(const Network& network, const ModelInputs& inputs,
                  const std::optional<IntArray>& labels, HeadOutput& out, FloatArray* sequence) {
  const PaddedBatch batch(inputs, network.config());
  if (labels) require_shape("labels", labels->shape(), inputs.input_ids.shape());
  batch.run(network, {.layers = &out, .sequence = sequence, .every_token = &out.logits});
  if (!labels) return;
  const auto counts = [&](std::size_t i) {
    return !batch.is_masked(i / batch.length(), i % batch.length());
  };
  // Paddle divides by every position, even those that it ignores.
  const bool over_all = network.config().follows_paddlenlp && network.head() == Head::masked_lm;
  out.loss = mean_cross_entropy(out.logits, *labels, counts, over_all);
}

// Makes one dimension of batch and choices.
void flatten_choices(std::string_view name, IntArray& array, const Shape& ids) {
  Shape shape = array.shape();
  if (shape.size() < 3 || shape[0] != ids[0] || shape[1] != ids[1]) require_shape(name, shape, ids);
  shape[1] *= shape[0];
  array.reshape({shape.begin() + 1, shape.end()});
}

QuestionAnsweringOutput locate_answers(const Network& network, const PaddedBatch& batch) {
  QuestionAnsweringOutput out;
  FloatArray both;
  batch.run(network, {.layers = &out, .every_token = &both});
  out.start_logits = out.end_logits =
      FloatArray::filled({batch.rows(), batch.length()}, std::numeric_limits<float>::lowest());
  for (std::size_t i = 0; i < out.start_logits.values().size(); ++i) {
    if (batch.is_masked(i / batch.length(), i % batch.length())) continue;
    out.start_logits.values()[i] = both.values()[2 * i];
    out.end_logits.values()[i] = both.values()[2 * i + 1];
  }
  return out;
}

float position_loss(const PaddedBatch& batch, const FloatArray& logits, IntArray positions) {
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    std::int64_t& position = positions.values()[row];
    position = std::max<std::int64_t>(position, 0);
    if (static_cast<std::size_t>(position) >= batch.length() || batch.is_masked(row, position))
      position = kIgnoredLabel;
  }
  return class_loss(logits, positions);
}

}  // namespace

const Head MPNetModel::kHead = Head::pooler;
const Head MPNetForMaskedLM::kHead = Head::masked_lm;
const Head MPNetForSequenceClassification::kHead = Head::sequence;
const Head MPNetForMultipleChoice::kHead = Head::choice;
const Head MPNetForTokenClassification::kHead = Head::token;
const Head MPNetForQuestionAnswering::kHead = Head::answer;

MPNetConfig MPNetConfig::from_pretrained(std::string_view model, const Settings& settings) {
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  return read_config(find_config(*files, find_encoder_folder(*files)));
}

MPNetPretrainedModel::MPNetPretrainedModel(Head head, std::string_view model,
                                           const Settings& settings) {
  Engine engine(settings, use_by_model(head));
  const std::unique_ptr<ModelFiles> files = open_model(model, settings);
  Checkpoint checkpoint = find_checkpoint(*files, find_encoder_folder(*files)).read();
  if (head == Head::pooler && !checkpoint.has(head)) head = Head::none;
  network_ = std::make_shared<Network>(std::move(engine), std::move(checkpoint), head);
  source_ = files->source();
}

MPNetPretrainedModel::MPNetPretrainedModel(Head head, const MPNetConfig& config, std::uint64_t seed,
                                           const Settings& settings) {
  config.validate();
  network_ = std::make_shared<Network>(Engine(settings, use_by_model(head)),
                                       Checkpoint{config, Weights("a new model", {})}, head, seed);
}

const MPNetConfig& MPNetPretrainedModel::config() const { return network_->config(); }
ComputeType MPNetPretrainedModel::compute_type() const { return network_->engine().compute_type(); }
void MPNetPretrainedModel::save_pretrained(const std::filesystem::path& folder) const {
  network_->save(folder);
}

ModelOutput MPNetModel::operator()(const ModelInputs& inputs) const {
  ModelOutput out;
  FloatArray* const pooled =
      network().head() == Head::pooler ? &out.pooled_output.emplace() : nullptr;
  PaddedBatch(inputs, config())
      .run(network(), {.layers = &out, .sequence = &out.sequence_output, .first_token = pooled});
  return out;
}

MaskedLMOutput MPNetForMaskedLM::operator()(const ModelInputs& inputs,
                                            const std::optional<IntArray>& labels) const {
  MaskedLMOutput out;
  label_tokens(network(), inputs, labels, out, &out.sequence_output);
  return out;
}

HeadOutput MPNetForTokenClassification::operator()(const ModelInputs& inputs,
                                                   const std::optional<IntArray>& labels) const {
  HeadOutput out;
  label_tokens(network(), inputs, labels, out, nullptr);
  return out;
}

HeadOutput MPNetForSequenceClassification::operator()(const ModelInputs& inputs) const {
  HeadOutput out;
  PaddedBatch(inputs, config()).run(network(), {.layers = &out, .first_token = &out.logits});
  return out;
}

HeadOutput MPNetForSequenceClassification::operator()(const ModelInputs& inputs,
                                                      const IntArray& labels) const {
  if (problem_type(config(), ProblemType::single_label_classification) !=
      ProblemType::single_label_classification) {
    FloatArray values = FloatArray::filled(labels.shape());
    std::ranges::copy(labels.values(), values.values().begin());
    return (*this)(inputs, values);
  }
  HeadOutput out = (*this)(inputs);
  out.loss = class_loss(out.logits, labels);
  return out;
}

HeadOutput MPNetForSequenceClassification::operator()(const ModelInputs& inputs,
                                                      const FloatArray& labels) const {
  const ProblemType type = problem_type(config(), ProblemType::multi_label_classification);
  if (type == ProblemType::single_label_classification)
    fail<InputError>("this model gives each text one class, so its labels must be integers");
  HeadOutput out = (*this)(inputs);
  out.loss = value_loss(type, out.logits, labels);
  return out;
}

HeadOutput MPNetForMultipleChoice::operator()(const ModelInputs& inputs,
                                              const std::optional<IntArray>& labels) const {
  const Shape& shape = inputs.input_ids.shape();
  if (shape.size() != 3 || shape[1] == 0)
    fail<InputError>("input_ids has shape {}, but should be batch × choices × length", shape);
  ModelInputs flat = inputs;
  flatten_choices("input_ids", flat.input_ids, shape);
  if (flat.attention_mask) flatten_choices("attention_mask", *flat.attention_mask, shape);
  if (flat.position_ids && flat.position_ids->shape() != Shape{1, shape[2]})
    flatten_choices("position_ids", *flat.position_ids, shape);

  HeadOutput out;
  PaddedBatch(flat, config()).run(network(), {.layers = &out, .first_token = &out.logits});
  out.logits.reshape({shape[0], shape[1]});
  if (labels) out.loss = class_loss(out.logits, *labels);
  return out;
}

QuestionAnsweringOutput MPNetForQuestionAnswering::operator()(const ModelInputs& inputs) const {
  return locate_answers(network(), PaddedBatch(inputs, config()));
}

QuestionAnsweringOutput MPNetForQuestionAnswering::operator()(const ModelInputs& inputs,
                                                              const IntArray& start_positions,
                                                              const IntArray& end_positions) const {
  const PaddedBatch batch(inputs, config());
  require_one_each("start_positions", start_positions.shape(), batch.rows());
  require_one_each("end_positions", end_positions.shape(), batch.rows());
  QuestionAnsweringOutput out = locate_answers(network(), batch);
  out.loss = (position_loss(batch, out.start_logits, start_positions) +
              position_loss(batch, out.end_logits, end_positions)) /
             2;
  return out;
}

}  // namespace mpnet

#include "train/learner.h"

#include <algorithm>
#include <mutex>
#include <ranges>

#include "base/random.h"
#include "model/saving.h"
#include "runtime/batching.h"
#include "train/losses.h"
#include "train/pretraining.h"

namespace mpnet {
namespace {

Initialization initialization_for(const StartingPoint& start, std::uint64_t seed) {
  Initialization how = initialization(start.checkpoint.config, seed);
  how.encoder_too = start.new_encoder;
  return how;
}

// The tokens whose activations fit. A layer keeps eight rows of the width and one inner row.
std::size_t token_budget(const StartingPoint& start, double megabytes) {
  constexpr double kMost = 400'000;  // A weight's gradient sums over them, perhaps in integers.
  const MPNetConfig& config = start.checkpoint.config;
  std::size_t floats =
      (config.num_hidden_layers + 1) * (8 * config.hidden_size + config.intermediate_size);
  if (start.head == Head::masked_lm) floats += config.vocab_size / 3;  // 15% have logits, twice.
  const double tokens = megabytes * 1e6 / static_cast<double>(floats * sizeof(float));
  return static_cast<std::size_t>(std::clamp(tokens, 1.0, kMost));
}

void rescale(StoredTensor& stored, double unit, double offset) {
  const Tensor tensor = Weights("", {{"", stored}}).tensor("", stored.shape).to_float();
  for (float& value : std::span(tensor.row(0), tensor.size()))
    value = static_cast<float>(offset + unit * value);
  stored = StoredTensor::in_memory(tensor, stored.shape);
}

}  // namespace

// Windows that go through the model together. The tape refers to them until its backward pass.
struct Learner::Part {
  void add(const Plan::Window& window) { append_window(window, tokens, rows); }

  TokenBatch tokens{};
  std::vector<std::size_t> rows{};
  ForwardOptions options{};
  Tensor features{};         // In place of the tokens.
  bool unit_length = false;  // For a loss on cosines.
};

Learner::Learner(const StartingPoint& start, const TrainOptions& options, const Engine& engine)
    : start_(start),
      engine_(engine),
      frozen_(options.freeze_encoder),
      store_(engine.training_ops()),
      tape_(engine.ops(), engine.training_ops(), store_),
      parameters_(start.checkpoint.weights, initialization_for(start, options.seed),
                  std::bind_front(&Learner::adopt, this)),
      encoder_(
          start.checkpoint.config, parameters_, frozen_ ? engine.ops() : tape_,
          [&](std::size_t i) {
            return engine.arithmetic_of_layer(i, start.checkpoint.config.num_hidden_layers);
          },
          engine.pool()),
      // In int16, a vocabulary's many small probabilities would round to zero.
      head_(start.head, start.checkpoint.config, parameters_, tape_, Arithmetic::float32),
      token_budget_(token_budget(start, options.activation_memory)) {
  if (!start.embedding) return;
  embedding_.emplace(*start.embedding, start.checkpoint.config.hidden_size, tape_,
                     std::bind_front(&Learner::adopt, this));
}

Tensor Learner::adopt(const std::string& name, const Shape& shape, const Tensor& values) {
  return frozen_ && belongs_to_encoder(name) ? Tensor() : store_.adopt(name, shape, values);
}

void Learner::compute_features(std::span<Sample> samples,
                               const ProgressCallback& on_progress) const {
  const std::vector<std::size_t> lengths(std::from_range,
                                         std::views::transform(samples, &Sample::tokens));
  std::mutex mutex;
  Progress progress{.total = samples.size()};
  for_each_batch(engine_, lengths, [&](std::size_t begin, std::size_t end) {
    const std::span<Sample> own = samples.subspan(begin, end - begin);
    Part part;
    for (const Sample& sample : own) {
      for (const Plan::Window& window : sample.windows) part.add(window);
    }
    start_.checkpoint.weights.require_unchanged();
    const Tensor features = encoder_.forward(part.tokens, {.rows = part.rows}).to_float();
    for (std::size_t row = 0; Sample& sample : own) {
      sample.features = features.slice(row, sample.outputs());
      row += sample.outputs();
    }
    const std::lock_guard lock(mutex);
    progress.texts += own.size();
    progress.tokens += part.tokens.ids.size();
    if (on_progress) on_progress(progress);
  });
}

// As for one thread, since the cuts decide the order of the sums.
std::vector<std::size_t> Learner::cut(std::span<const std::size_t> lengths) const {
  return frozen_ ? std::vector<std::size_t>{0, lengths.size()}
                 : cut_into_batches(lengths, token_budget_, 1);
}

double Learner::compute_gradients(std::span<const Sample> batch, Loss loss, std::uint64_t key) {
  for (auto& entry : store_.all()) entry.second.forget_gradient();
  std::size_t terms = 0;
  std::vector<std::size_t> lengths;
  for (const Sample& sample : batch) {
    terms += term_count(loss, sample);
    lengths.push_back(sample.tokens());
  }
  const float scale = 1 / static_cast<float>(terms);
  if (loss == Loss::contrast) return learn_together(batch, loss, scale, key);

  const std::vector<std::size_t> cuts = cut(lengths);
  double sum = 0;
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i)
    sum +=
        learn_together(batch.subspan(cuts[i], cuts[i + 1] - cuts[i]), loss, scale, subkey(key, i));
  return sum;
}

Tensor Learner::forward(Part& part, std::uint64_t key, bool record) {
  const bool fits = part.tokens.ids.size() <= token_budget_;
  tape_.start(key, !record ? Tape::Keep::nothing
                   : fits  ? Tape::Keep::everything
                           : Tape::Keep::stage_inputs);
  if (frozen_) return head_.forward(part.features);
  if (!embedding_) part.options.rows = part.rows;
  const Tensor x = encoder_.forward(part.tokens, part.options);
  if (!embedding_) return head_.forward(x);
  const Tensor vectors = embedding_->forward(x, part.tokens.sequences, 0);
  return part.unit_length ? tape_.normalize(vectors) : vectors;
}

// The loss needs all the outputs at once. Where their activations would not fit, the gradient of
// the outputs is cached, and each part but the last runs again, with the same dropout.
double Learner::learn_together(std::span<const Sample> samples, Loss loss, float scale,
                               std::uint64_t key) {
  std::vector<std::pair<const Sample*, const Plan::Window*>> windows;
  std::vector<std::size_t> lengths;
  std::size_t rows = 0;
  for (const Sample& sample : samples) {
    rows += sample.outputs();
    for (const Plan::Window& window : sample.windows) {
      windows.emplace_back(&sample, &window);
      lengths.push_back(window.ids.size());
    }
  }
  const std::vector<std::size_t> cuts = cut(lengths);
  std::vector<Part> parts(cuts.size() - 1);
  for (std::size_t p = 0; p < parts.size(); ++p) {
    parts[p].unit_length = loss == Loss::contrast || loss == Loss::cosine;
    for (const auto& [sample, window] :
         std::span(windows).subspan(cuts[p], cuts[p + 1] - cuts[p])) {
      parts[p].add(*window);
      if (sample->predicted.empty()) continue;
      append_two_streams(window->ids.size(), sample->predicted,
                         padding_id(start_.checkpoint.config), parts[p].tokens);
    }
  }
  if (frozen_) {
    parts[0].features = Tensor::temporary(rows, samples[0].features.columns());
    for (float* out = parts[0].features.row(0); const Sample& sample : samples)
      out = std::copy_n(sample.features.row(0), sample.features.size(), out);
  }

  const Tensor outputs =
      Tensor::temporary(rows, embedding_ ? embedding_->dimension() : head_.outputs());
  Tensor output;
  for (std::size_t p = 0, row = 0; p < parts.size(); row += parts[p++].rows.size()) {
    output = forward(parts[p], subkey(key, p), p + 1 == parts.size());
    tape_.download(output, {outputs.row(row), output.size()});
  }
  const double value = apply_loss(loss, samples, outputs, scale, engine_);
  for (std::size_t p = parts.size(); p-- > 0;) {
    if (p + 1 < parts.size()) output = forward(parts[p], subkey(key, p), true);
    rows -= output.rows();
    tape_.backward(output, outputs.slice(rows, output.rows()));
  }
  return value;
}

bool Learner::gives_finite(const Sample& sample) {
  Part part{.features = sample.features};
  part.add(sample.windows[0]);
  return forward(part, 0, false).all_finite();
}

void Learner::save(const std::filesystem::path& folder, const TrainingSet& set) const {
  StoredTensors tensors = parameters_.used();
  if (set.loss == Loss::number) {
    rescale(tensors.at("classifier.out_proj.weight"), set.score_unit, 0);
    rescale(tensors.at(head_.logits_bias()), set.score_unit, set.score_offset);
  }
  MPNetConfig config = start_.checkpoint.config;
  if (start_.saved_dropout)
    std::tie(config.hidden_dropout_prob, config.attention_probs_dropout_prob) =
        *start_.saved_dropout;
  save_checkpoint(config, start_.head, tensors, folder);
  write_tokenizer_files(start_.tokenizer->spec(), folder);
  if (!start_.prompt.empty()) write_cross_encoder_prompt(start_.prompt, folder);
  if (!start_.embedding) return;

  EmbeddingRecipe recipe = *start_.embedding;
  for (std::size_t m = 0; m < recipe.modules.size(); ++m) {
    auto* const dense = std::get_if<DenseModule>(&recipe.modules[m]);
    if (dense == nullptr) continue;
    StoredTensors trained;
    for (const auto& entry : dense->weights.stored()) {
      const auto found = store_.all().find(EmbeddingHead::parameter_name(m, entry.first));
      if (found != store_.all().end())
        trained[entry.first] = StoredTensor::in_memory(found->second.values, found->second.shape);
    }
    dense->weights = {"a Dense module", std::move(trained)};
  }
  recipe.write(folder, start_.checkpoint.config.hidden_size);
}

}  // namespace mpnet

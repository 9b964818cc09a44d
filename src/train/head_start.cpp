#include "train/head_start.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "model/relative_bias.h"
#include "train/batches.h"
#include "train/optimizer.h"
#include "train/recipe.h"

namespace mpnet {
namespace {

// The logits that give each target its share of the samples.
void set_to_priors(const Tensor& bias, const TrainingSet& set) {
  std::vector<double> seen(bias.size(), 1);  // One more each, so that none is impossible.
  std::ranges::transform(set.token_counts, seen, seen.begin(), std::plus{});
  for (const Sample& sample : set.samples) {
    for (const std::size_t target : sample.targets) ++seen[target];
    if (set.loss == Loss::labels || !sample.targets.empty()) continue;
    for (const std::size_t row : sample.windows[0].rows) ++seen[sample.windows[0].ids[row]];
  }
  const double mean = std::reduce(seen.begin(), seen.end()) / static_cast<double>(seen.size());
  std::ranges::transform(seen, bias.row(0), [&](double own) {
    const double absent = std::max(1.0, static_cast<double>(set.samples.size()) + 2 - own);
    return static_cast<float>(std::log(own / (set.loss == Loss::labels ? absent : mean)));
  });
}

// The size of an element of the encoder's vectors, going by its last LayerNorm.
float output_size(const Checkpoint& checkpoint) {
  const MPNetConfig& config = checkpoint.config;
  const std::string norm =
      config.num_hidden_layers == 0
          ? "embeddings"
          : fmt::format("encoder.layer.{}.output", config.num_hidden_layers - 1);
  const Tensor gain =
      checkpoint.weights.tensor(norm + ".LayerNorm.weight", {config.hidden_size}).to_float();
  return std::sqrt(std::inner_product(gain.row(0), gain.row(1), gain.row(0), 1e-6F) /
                   static_cast<float>(gain.size()));
}

}  // namespace

void initialize_head(Learner& learner, const StartingPoint& start, const TrainingSet& set) {
  if (!start.new_head || (set.loss != Loss::classes && set.loss != Loss::labels)) return;
  const ParameterStore& store = learner.store();
  // Otherwise the encoder would learn how common each class is, in the quickest way: by giving
  // every token the same vector, from which it may never recover.
  set_to_priors(store.all().at(learner.head().logits_bias()).values, set);
  if (start.head != Head::sequence || start.new_encoder) return;

  // A classifier's first layer hands the encoder's vector on, at a size that tanh barely bends.
  const Tensor& dense = store.all().at("classifier.dense.weight").values;
  const float scale = 0.5F / output_size(start.checkpoint);
  std::fill_n(dense.row(0), dense.size(), 0.F);
  for (std::size_t i = 0; i < dense.rows(); ++i) dense.row(i)[i] = scale;
}

void start_at_teachers_mean(ParameterStore& store, const StartingPoint& start,
                            const TrainingSet& set) {
  if (start.new_output_bias.empty()) return;
  const std::size_t count = std::min<std::size_t>(1000, set.size());
  float* const bias = store.all().at(start.new_output_bias).values.row(0);
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<float> wanted = set.at(i * set.size() / count).wanted;
    for (std::size_t c = 0; c < wanted.size(); ++c)
      bias[c] += wanted[c] / static_cast<float>(count);
  }
}

void favour_neighbours(ParameterStore& store) {
  constexpr std::size_t kEachWay = kBuckets / 2;
  constexpr float kOtherWay = 3;  // As far as so many more buckets.
  const auto found = store.all().find("encoder.relative_attention_bias.weight");
  if (found == store.all().end()) return;
  const Tensor& bias = found->second.values;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    for (std::size_t head = 0; head < bias.columns() / 2; ++head) {
      const bool favoured = bucket > 0 && bucket / kEachWay == head % 2;
      const float distance = static_cast<float>(bucket % kEachWay) + (favoured ? 0 : kOtherWay);
      bias.row(bucket)[head] = -std::ldexp(distance, -static_cast<int>(head / 2));
    }
  }
}

void fit_head_first(ParameterStore& store, const StartingPoint& start, const TrainingSet& set,
                    std::size_t most, const TrainOptions& options, const Engine& engine,
                    const ProgressCallback& on_progress) {
  std::vector<std::size_t> order(set.size());
  std::iota(order.begin(), order.end(), 0);
  Random(options.seed).shuffle(order);
  order.resize(std::min(most, order.size()));
  TrainingSet some{.loss = set.loss};
  for (const std::size_t index : order) some.samples.push_back(set.at(index));

  const TrainOptions frozen{.freeze_encoder = true, .seed = options.seed};
  Learner learner(start, frozen, engine);
  initialize_head(learner, start, set);
  learner.compute_features(some.samples, on_progress);
  Batches batches(some, choose_batch_size(some, frozen), options.seed);
  const Recipe recipe =
      Recipe::choose(Task::classify, start, set, batches.steps_an_epoch(), frozen);
  Optimizer optimizer(learner.store(), engine);
  for (std::size_t step = 0; step < recipe.steps; ++step) {
    std::vector<Sample> batch;
    for (const std::size_t index : batches.at(step)) batch.push_back(some.samples[index]);
    learner.compute_gradients(batch, some.loss, subkey(options.seed, step));
    optimizer.update(recipe.update_at(step, optimizer.gradient_norm(), frozen));
  }
  for (const auto& [name, parameter] : learner.store().all())
    std::copy_n(parameter.values.row(0), parameter.values.size(),
                store.all().at(name).values.row(0));
}

}  // namespace mpnet

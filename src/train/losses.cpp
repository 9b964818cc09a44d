#include "train/losses.h"

#include <algorithm>
#include <numeric>

#include "model/losses.h"

namespace mpnet {
namespace {

// Each of these gives its terms' sum, and leaves `scale` times the gradient.

double classes_loss(const Tensor& logits, std::span<const std::size_t> targets, float scale,
                    const Engine& engine) {
  std::vector<double> terms(targets.size());
  engine.pool().for_ranges(terms.size(), 4, [&](std::size_t begin, std::size_t end) {
    for (std::size_t r = begin; r < end; ++r) {
      terms[r] =
          engine.training_ops().cross_entropy({logits.row(r), logits.columns()}, targets[r], scale);
    }
  });
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

double labels_loss(const Sample& sample, const Tensor& logits, float scale) {
  const auto count = static_cast<double>(logits.columns());
  double sum = 0;
  for (std::size_t c = 0; c < logits.columns(); ++c) {
    float& logit = logits.row(0)[c];
    const double target = std::ranges::contains(sample.targets, c) ? 1 : 0;
    sum += binary_cross_entropy(logit, target);
    logit = static_cast<float>(scale * (sigmoid(logit) - target) / count);
  }
  return sum / count;
}

double number_loss(const Sample& sample, float& output, float scale) {
  const double error = output - sample.score;
  output = static_cast<float>(2 * scale * error);
  return error * error;
}

double position_loss(const Sample& sample, const Tensor& logits, float scale,
                     const TrainingOps& ops) {
  const auto count = static_cast<float>(logits.columns());
  std::vector<float> column(logits.rows());
  double sum = 0;
  for (std::size_t c = 0; c < logits.columns(); ++c) {
    for (std::size_t r = 0; r < logits.rows(); ++r) column[r] = logits.row(r)[c];
    sum += ops.cross_entropy(column, sample.targets[c], scale / count);
    for (std::size_t r = 0; r < logits.rows(); ++r) logits.row(r)[c] = column[r];
  }
  return sum / count;
}

double cosine_loss(const Sample& sample, const Tensor& pair, float scale) {
  auto cosine = static_cast<float>(std::inner_product(pair.row(0), pair.row(1), pair.row(1), 0.0));
  const double loss = number_loss(sample, cosine, scale);
  std::swap_ranges(pair.row(0), pair.row(1), pair.row(1));
  for (float& value : std::span(pair.row(0), pair.size())) value *= cosine;
  return loss;
}

double imitation_loss(const Sample& sample, float* outputs, float scale) {
  double sum = 0;
  for (const float wanted : sample.wanted) {
    const float error = *outputs - wanted;
    sum += error * error;
    *outputs++ = 2 * scale * error;
  }
  return sum;
}

// sentence-transformers' MultipleNegativesRankingLoss.
double contrast_loss(std::span<const Sample> samples, const Tensor& vectors, float scale,
                     const Engine& engine) {
  constexpr float kSharpness = 20;
  std::vector<std::size_t> anchor_rows;
  std::vector<std::size_t> other_rows;
  std::vector<std::size_t> targets;
  for (std::size_t row = 0; const Sample& sample : samples) {
    anchor_rows.push_back(row++);
    targets.push_back(other_rows.size());
    for (std::size_t w = 1; w < sample.windows.size(); ++w) other_rows.push_back(row++);
  }
  const Tensor anchors = engine.ops().gather_rows(vectors, anchor_rows);
  const Tensor others = engine.ops().gather_rows(vectors, other_rows);
  const auto product = [&](const Block& left, const Block& right) {
    Tensor out = Tensor::temporary(left.rows, right.columns);
    engine.training_ops().multiply({left, right, Block::of(out)});
    return out;
  };
  const Tensor logits = product(Block::of(anchors), Block::of(others).transposed());
  for (float& logit : std::span(logits.row(0), logits.size())) logit *= kSharpness;
  const double loss = classes_loss(logits, targets, kSharpness * scale, engine);

  const auto put = [&](const Tensor& gradient, const std::vector<std::size_t>& rows) {
    for (std::size_t r = 0; r < rows.size(); ++r) gradient.copy_row(r, vectors.row(rows[r]));
  };
  put(product(Block::of(logits), Block::of(others)), anchor_rows);
  put(product(Block::of(logits).transposed(), Block::of(anchors)), other_rows);
  return loss;
}

}  // namespace

double apply_loss(Loss loss, std::span<const Sample> samples, const Tensor& outputs, float scale,
                  const Engine& engine) {
  if (loss == Loss::contrast) return scale * contrast_loss(samples, outputs, scale, engine);
  if (loss == Loss::classes) {
    std::vector<std::size_t> targets;
    for (const Sample& sample : samples)
      std::ranges::copy(sample.targets, std::back_inserter(targets));
    return scale * classes_loss(outputs, targets, scale, engine);
  }
  double sum = 0;
  for (std::size_t row = 0; const Sample& sample : samples) {
    const Tensor own = outputs.slice(row, sample.outputs());
    row += own.rows();
    if (loss == Loss::labels) sum += labels_loss(sample, own, scale);
    if (loss == Loss::number) sum += number_loss(sample, *own.row(0), scale);
    if (loss == Loss::position) sum += position_loss(sample, own, scale, engine.training_ops());
    if (loss == Loss::cosine) sum += cosine_loss(sample, own, scale);
    if (loss == Loss::imitation) sum += imitation_loss(sample, own.row(0), scale);
  }
  return scale * sum;
}

}  // namespace mpnet

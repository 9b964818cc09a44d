#include "train/optimizer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/integers.h"
#include "model/parameters.h"

namespace mpnet {
namespace {

constexpr double kBeta1 = 0.9;
constexpr double kBeta2 = 0.999;
constexpr float kEpsilon = 1e-8F;

constexpr std::size_t kPieceElements = 1 << 17;

std::span<float> row_of(const Tensor& x, std::size_t row) { return {x.row(row), x.columns()}; }

bool all_zero(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return value == 0; });
}

}  // namespace

Optimizer::Optimizer(ParameterStore& store, const Engine& engine) : engine_(engine) {
  for (const auto& [name, parameter] : store.all()) {
    const Tensor& values = parameter.values;
    const bool decays = parameter.shape.size() == 2 && !name.contains("bias");
    const std::size_t rows = divide_up(kPieceElements, values.columns());
    for (std::size_t begin = 0; begin < values.rows(); begin += rows) {
      const std::size_t end = std::min(values.rows(), begin + rows);
      pieces_.push_back({&parameter, belongs_to_encoder(name), decays, begin, end,
                         std::vector<std::uint8_t>(end - begin)});
    }
    zeros_.resize(std::max(zeros_.size(), values.columns()));
  }
}

double Optimizer::gradient_norm() const {
  std::vector<double> squares(pieces_.size());
  engine_.pool().for_ranges(pieces_.size(), 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const Parameter& parameter = *pieces_[i].parameter;
      for (std::size_t row = pieces_[i].begin; row < pieces_[i].end; ++row) {
        if (parameter.has_gradient(row))
          squares[i] += engine_.training_ops().sum_of_squares(row_of(parameter.gradient, row));
      }
    }
  });
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
}

void Optimizer::update(const Update& update) {
  const auto count = static_cast<double>(update.step + 1);
  const double first_correction = 1 - std::pow(kBeta1, count);
  const double second_correction = 1 - std::pow(kBeta2, count);
  engine_.pool().for_ranges(pieces_.size(), 1, [&](std::size_t begin, std::size_t end) {
    for (Piece& piece : std::span(pieces_).subspan(begin, end - begin)) {
      const double rate = piece.in_encoder ? update.encoder_rate : update.head_rate;
      this->update(piece,
                   {.gradient_scale = static_cast<float>(update.gradient_scale),
                    .kept = static_cast<float>(1 - (piece.decays ? rate * update.weight_decay : 0)),
                    .first_share = 1 - kBeta1,
                    .second_share = 1 - kBeta2,
                    .step_size = static_cast<float>(rate / first_correction),
                    .root_scale = static_cast<float>(1 / std::sqrt(second_correction)),
                    .epsilon = kEpsilon});
    }
  });
}

// Passing over an idle row gives the bits that updating it would.
void Optimizer::update(Piece& piece, const AdamStep& step) const {
  const Parameter& parameter = *piece.parameter;
  for (std::size_t row = piece.begin; row < piece.end; ++row) {
    const std::span<float> values = row_of(parameter.values, row);
    const bool reached = parameter.has_gradient(row);
    std::uint8_t& idle = piece.idle[row - piece.begin];
    idle = !reached && (idle != 0 || (all_zero(row_of(parameter.mean_square, row)) &&
                                      all_zero(row_of(parameter.mean, row))));
    if (idle != 0) {
      for (float& value : values) value *= step.kept;
      continue;
    }
    engine_.training_ops().adam(step, values, reached ? parameter.gradient.row(row) : zeros_.data(),
                                parameter.mean.row(row), parameter.mean_square.row(row));
  }
}

}  // namespace mpnet

#include "mpnet/verify.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "base/fail.h"

namespace mpnet {
namespace {

// The two models take turns, so that a machine's changing load falls on both.
constexpr std::size_t kTextsATurn = 256;

struct Turn {
  Matrix vectors;
  Progress totals;
  double seconds = 0;
};

// Evenly spaced, and without repeats, which would be computed once and flatter the speed.
std::vector<std::size_t> sample_rows(const Texts& texts, std::size_t most) {
  const std::size_t count = std::min(texts.size(), most);
  std::vector<std::size_t> rows;
  std::unordered_set<std::string_view> seen;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i * texts.size() / count;
    if (seen.insert(texts[row]).second) rows.push_back(row);
  }
  return rows;
}

// In double, since the differences that matter are at float32's last digits.
double dot(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus{},
                               std::multiplies<double>{});
}

void compare(std::span<const float> ours, std::span<const float> standard, std::size_t row,
             Verification& report) {
  const double our_length = std::sqrt(dot(ours, ours));
  const double standard_length = std::sqrt(dot(standard, standard));
  if (!std::isfinite(standard_length))
    fail<InputError>("existing vector {} holds a NaN or an infinity", row + 1);
  const bool zero = our_length == 0 || standard_length == 0;
  const bool both_zero = our_length == 0 && standard_length == 0;
  const double cosine =
      zero ? (both_zero ? 1 : 0) : dot(ours, standard) / (our_length * standard_length);
  const double ratio = zero ? 1 : our_length / standard_length;

  report.mean_cosine += cosine / static_cast<double>(report.texts);
  if (row == 0 || cosine < report.worst_cosine) {
    report.worst_cosine = cosine;
    report.worst_row = row;
  }
  if (row == 0 || std::abs(ratio - 1) > std::abs(report.worst_length_ratio - 1)) {
    report.worst_length_ratio = ratio;
  }
}

}  // namespace

Verification verify(std::string_view model, const Settings& settings, const Texts& texts,
                    const VerifyOptions& options) {
  const Matrix* const existing = options.existing;
  if (texts.size() == 0 || options.sample == 0) fail<InputError>("there are no texts to verify");
  if (existing != nullptr && existing->rows() != texts.size()) {
    fail<InputError>("there are {} texts but {} existing vectors", texts.size(), existing->rows());
  }
  const TextEmbedding chosen(model, settings);
  if (existing != nullptr && existing->columns() != chosen.dimension()) {
    fail<InputError>("the existing vectors are {} wide, but this model's are {}",
                     existing->columns(), chosen.dimension());
  }
  Settings exact_settings = settings;
  exact_settings.compute_type = ComputeType::float32;
  const TextEmbedding exact(model, exact_settings);

  const std::vector<std::size_t> rows = sample_rows(texts, options.sample);
  Verification report{.compute_type = chosen.compute_type(), .texts = rows.size()};
  std::size_t done = 0;
  const auto take_turn = [&](const TextEmbedding& embedding, const Texts& part) {
    Turn turn;
    const auto on_progress = [&](const Progress& progress) {
      turn.totals = progress;
      if (options.on_progress) options.on_progress(done + progress.texts, 2 * report.texts);
    };
    const auto start = std::chrono::steady_clock::now();
    turn.vectors = embedding.embed(part, {.on_progress = on_progress});
    turn.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    done += part.size();
    return turn;
  };

  for (const TextEmbedding& embedding : {exact, chosen}) embedding.embed(texts[0]);  // To warm up.
  for (std::size_t first = 0; first < report.texts; first += kTextsATurn) {
    std::vector<std::string_view> part(std::min(kTextsATurn, report.texts - first));
    for (std::size_t i = 0; i < part.size(); ++i) part[i] = texts[rows[first + i]];
    const Turn ours = take_turn(chosen, part);
    const Turn float32 = take_turn(exact, part);
    report.seconds += ours.seconds;
    report.float32_seconds += float32.seconds;
    report.tokens += ours.totals.tokens;
    report.truncated += ours.totals.truncated;
    for (std::size_t i = 0; i < part.size(); ++i) {
      const std::size_t row = rows[first + i];
      compare(ours.vectors.row(i),
              existing != nullptr ? existing->row(row) : float32.vectors.row(i), row, report);
    }
  }
  return report;
}

}  // namespace mpnet

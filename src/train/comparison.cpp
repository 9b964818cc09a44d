#include "train/comparison.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "mpnet/checkpoints.h"
#include "train/teacher.h"

namespace mpnet {
namespace {

double share_of_equal_decisions(const TextClassifier& model, const Matrix& a, const Matrix& b) {
  const auto decision = [&](std::span<const float> logits) {
    std::vector<std::size_t> labels;
    for (const Scored label : model.decide(logits, true)) labels.push_back(label.index);
    std::ranges::sort(labels);
    return labels;
  };
  double equal = 0;
  for (std::size_t r = 0; r < a.rows(); ++r)
    equal += decision(a.row(r)) == decision(b.row(r)) ? 1 : 0;
  return equal / static_cast<double>(a.rows());
}

// A student starts from the teacher's mean logits, so only what varies about them says anything. A
// lone score has no direction, and then all the scores are one vector.
void center_logits(Matrix& teacher, Matrix& student) {
  const std::size_t rows = teacher.rows();
  for (std::size_t c = 0; c < teacher.columns(); ++c) {
    float mean = 0;
    for (std::size_t r = 0; r < rows; ++r) mean += teacher.row(r)[c] / static_cast<float>(rows);
    for (std::size_t r = 0; r < rows; ++r) {
      teacher.row(r)[c] -= mean;
      student.row(r)[c] -= mean;
    }
  }
}

double mean_cosine(MatrixView a, MatrixView b) {
  if (a.columns() == 1) {
    a = {a.values().data(), 1, a.rows()};
    b = {b.values().data(), 1, b.rows()};
  }
  const std::vector<float> cosines = paired_similarity(a, b);
  return std::reduce(cosines.begin(), cosines.end(), 0.0) / static_cast<double>(cosines.size());
}

}  // namespace

Comparison compare(std::string_view teacher, std::string_view student, const Settings& settings,
                   const Examples& inputs) {
  constexpr int kRounds = 3;  // In turns, and the best counts, since clocks drift.
  Comparison result{.teacher = {inspect(teacher, settings).parameters},
                    .student = {inspect(student, settings).parameters},
                    .texts = inputs.size()};
  const auto time = [&](const Teacher& model, Comparison::Model& figures) {
    const auto start = std::chrono::steady_clock::now();
    Matrix outputs = model.run(inputs);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    figures.texts_per_second =
        std::max(figures.texts_per_second, static_cast<double>(inputs.size()) / seconds.count());
    return outputs;
  };
  const Teacher older(teacher, settings);
  const Teacher younger(student, settings);
  Matrix wanted;
  Matrix given;
  for (int round = 0; round < kRounds; ++round) {
    wanted = time(older, result.teacher);
    given = time(younger, result.student);
  }
  const TextClassifier* const classifier = older.classifier();
  if (classifier != nullptr && older.outputs() > 1 &&
      classifier->problem_type() != ProblemType::regression)
    result.agreement = share_of_equal_decisions(*classifier, wanted, given);
  if (classifier != nullptr) center_logits(wanted, given);
  result.cosine = mean_cosine(wanted, given);
  return result;
}

}  // namespace mpnet

#include <gmock/gmock.h>
#include <mpnet/mpnet.h>

#include <cmath>
#include <random>

#include "base/instruction_set.h"

namespace mpnet {
namespace {

constexpr Similarity kFunctions[] = {Similarity::cosine, Similarity::dot, Similarity::euclidean,
                                     Similarity::manhattan};

Matrix random_matrix(std::size_t rows, std::size_t columns) {
  std::mt19937 random(rows);
  Matrix matrix(rows, columns);
  for (float& value : matrix.values()) value = std::normal_distribution<float>()(random);
  return matrix;
}

double plain_score(Similarity function, std::span<const float> a, std::span<const float> b) {
  double dot = 0, aa = 0, bb = 0, squares = 0, distance = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    dot += double{a[i]} * b[i];
    aa += double{a[i]} * a[i];
    bb += double{b[i]} * b[i];
    squares += std::pow(double{a[i]} - b[i], 2);
    distance += std::abs(double{a[i]} - b[i]);
  }
  return std::array{dot / std::sqrt(aa * bb), dot, -std::sqrt(squares),
                    -distance}[static_cast<int>(function)];
}

TEST(Vectors, ScoresAreRightOnBothSidesOfEveryTileWithEachInstructionSet) {
  for (const InstructionSet isa : available_instruction_sets()) {
    setenv("MPNET_ISA", std::string(to_string(isa)).c_str(), 1);
    for (const std::size_t width : {1, 15, 16, 37}) {
      const Matrix a = random_matrix(135, width);
      const Matrix b = random_matrix(59, width);
      for (const Similarity function : kFunctions) {
        const Matrix scores = similarity(a, b, function);
        for (std::size_t i = 0; i < scores.values().size(); ++i) {
          ASSERT_NEAR(scores.values()[i], plain_score(function, a.row(i / 59), b.row(i % 59)),
                      1e-4);
        }
        const std::vector<float> alone = paired_similarity(a.view().slice(0, 59), b, function);
        for (std::size_t r = 0; r < 59; ++r) ASSERT_EQ(alone[r], scores.row(r)[r]);
      }
    }
  }
  unsetenv("MPNET_ISA");
}

TEST(Vectors, SearchGivesTheTopOfAllScoresWithTiesInOrder) {
  const Matrix queries = random_matrix(131, 3);
  Matrix corpus = random_matrix(7001, 3);
  for (float& value : corpus.values()) value = std::round(value);
  for (const Similarity function : kFunctions) {
    const Matrix scores = similarity(queries, corpus, function);
    for (const std::size_t count : {0, 1, 40}) {
      const auto hits = search(queries, corpus, count, function, {.threads = 3});
      for (std::size_t q = 0; q < queries.rows(); ++q)
        ASSERT_EQ(hits[q], top_k(scores.row(q), count));
    }
  }
  EXPECT_EQ(search(queries, corpus.view().slice(0, 2), 9)[0].size(), 2);
  EXPECT_THAT(search(queries, Matrix(0, 3), 9)[130], testing::IsEmpty());
}

TEST(Vectors, TopKPutsTheEarlierOfEqualsFirst) {
  const std::vector<Scored> expected{{1, 3}, {3, 3}, {2, 2}};
  EXPECT_EQ(top_k(std::vector<float>{1, 3, 2, 3}, 3), expected);
}

TEST(Vectors, TheInterruptCheckEndsASearch) {
  const Matrix rows = random_matrix(9000, 2);
  EXPECT_THROW(search(rows, rows, 1, Similarity::dot,
                      {.check_interrupt = [] { throw std::range_error(""); }}),
               std::range_error);
}

}  // namespace
}  // namespace mpnet

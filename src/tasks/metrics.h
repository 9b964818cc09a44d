#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet {

/// Counts of things that were predicted, that are true, and that are both.
struct Overlap {
  double precision() const { return predicted == 0 ? 0 : shared / predicted; }
  double recall() const { return actual == 0 ? 0 : shared / actual; }
  double f1() const { return shared == 0 ? 0 : 2 * shared / (predicted + actual); }

  void add(bool is_predicted, bool is_actual) {
    predicted += is_predicted ? 1 : 0;
    actual += is_actual ? 1 : 0;
    shared += is_predicted && is_actual ? 1 : 0;
  }

  double predicted = 0;
  double actual = 0;
  double shared = 0;
};

double pearson(std::span<const double> a, std::span<const double> b);
double spearman(std::span<const double> a, std::span<const double> b);

/// The gains of the results in their order, against those of every relevant document.
double ndcg(std::span<const double> found, std::vector<double> relevant, std::size_t depth);

/// As SQuAD's scorer compares them: in lower case, without ASCII punctuation or articles.
std::vector<std::string> answer_words(std::string_view answer);
double answer_f1(std::vector<std::string> predicted, std::vector<std::string> actual);

}  // namespace mpnet

#include "tasks/metrics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "text/normalizer.h"
#include "text/words.h"

namespace mpnet {
namespace {

// Equal values share the mean of their ranks.
std::vector<double> ranks_of(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  for (const double value : values) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    ranks.push_back(static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2);
  }
  return ranks;
}

double discounted(std::span<const double> gains, std::size_t depth) {
  double total = 0;
  for (std::size_t i = 0; i < std::min(depth, gains.size()); ++i)
    total += gains[i] / std::log2(i + 2);
  return total;
}

std::string without_articles(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at;
    while (end < text.size() && unicode::is_word_character(decode_utf8(text, end).code))
      end += decode_utf8(text, end).size;
    const std::string_view run = text.substr(at, end > at ? end - at : decode_utf8(text, at).size);
    result += run == "a" || run == "an" || run == "the" ? " " : run;
    at += run.size();
  }
  return result;
}

}  // namespace

double pearson(std::span<const double> a, std::span<const double> b) {
  const auto covariance = [](std::span<const double> x, std::span<const double> y) {
    const double x_mean = std::reduce(x.begin(), x.end()) / static_cast<double>(x.size());
    const double y_mean = std::reduce(y.begin(), y.end()) / static_cast<double>(y.size());
    return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0, std::plus{},
                                 [&](double p, double q) { return (p - x_mean) * (q - y_mean); });
  };
  return covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b));
}

double spearman(std::span<const double> a, std::span<const double> b) {
  return pearson(ranks_of(a), ranks_of(b));
}

double ndcg(std::span<const double> found, std::vector<double> relevant, std::size_t depth) {
  std::ranges::sort(relevant, std::greater{});
  return discounted(found, depth) / discounted(relevant, depth);
}

std::vector<std::string> answer_words(std::string_view answer) {
  NormalizedText lower;
  normalize(answer, {0, answer.size()},
            {.clean_text = false, .space_ideographs = false, .strip_accents = false}, lower);
  std::erase_if(lower.bytes,
                [](unsigned char c) { return c < 0x80 && unicode::has(c, unicode::kPunctuation); });
  const std::string text = without_articles(lower.bytes);
  std::vector<std::string> words;
  for_each_word<unicode::kWhitespace>(text, {0, text.size()}, [&](Offsets word) {
    words.push_back(text.substr(word.begin, word.size()));
  });
  return words;
}

double answer_f1(std::vector<std::string> predicted, std::vector<std::string> actual) {
  if (predicted.empty() && actual.empty()) return 1;
  std::ranges::sort(predicted);
  std::ranges::sort(actual);
  std::vector<std::string> shared;
  std::ranges::set_intersection(predicted, actual, std::back_inserter(shared));
  return 2 * static_cast<double>(shared.size()) /
         static_cast<double>(predicted.size() + actual.size());
}

}  // namespace mpnet

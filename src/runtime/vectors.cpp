#include "mpnet/vectors.h"

#include <cmath>
#include <limits>
#include <mutex>

#include "backends/cpu/kernels/row_kernels.h"
#include "base/arena.h"
#include "base/integers.h"
#include "base/names.h"
#include "runtime/engine.h"

namespace mpnet {
namespace {

constexpr Names<Similarity, 5> kSimilarities{{{"cosine", Similarity::cosine},
                                              {"dot", Similarity::dot},
                                              {"dot_product", Similarity::dot},
                                              {"euclidean", Similarity::euclidean},
                                              {"manhattan", Similarity::manhattan}}};

// A task holds this many queries in the second-level cache, and takes this many rows of the corpus
// past them, a block at a time.
constexpr std::size_t kTaskQueries = 128;
constexpr std::size_t kTaskRows = 3072;
constexpr std::size_t kBlockRows = 48;

// The best of the scores that it is offered.
class Best {
 public:
  explicit Best(std::size_t count) : count_(count) {}

  // No lower score would be kept.
  float floor() const {
    return heap_.size() < count_ || heap_.empty() ? -std::numeric_limits<float>::infinity()
                                                  : heap_.front().score;
  }

  void offer(Scored candidate) {
    if (heap_.size() == count_) {
      if (count_ == 0 || !better(candidate, heap_.front())) return;
      std::ranges::pop_heap(heap_, better);
      heap_.pop_back();
    }
    heap_.push_back(candidate);
    std::ranges::push_heap(heap_, better);
  }

  std::vector<Scored> sorted() && {
    std::ranges::sort_heap(heap_, better);
    return std::move(heap_);
  }

 private:
  static constexpr auto better = [](Scored a, Scored b) {
    return a.score > b.score || (a.score == b.score && a.index < b.index);
  };

  std::size_t count_;
  std::vector<Scored> heap_;  // The worst is on top.
};

// Scores a few queries against blocks of rows.
class Scorer {
 public:
  Scorer(const cpu::RowKernels& kernels, Similarity function, MatrixView queries)
      : kernels_(kernels),
        function_(function),
        aligned_(queries.values().size() + queries.columns()),
        queries_(aligned_.data(), queries.rows(), queries.columns()),
        zeros_(aligned_.data() + queries.values().size(), 1, queries.columns()) {
    std::fill_n(std::ranges::copy(queries.values(), aligned_.data()).out, queries.columns(), 0.F);
    if (function == Similarity::cosine) invert_lengths(queries_, query_scales_);
  }

  // `out` is queries × rows, with `stride` floats from one query to the next.
  void score(MatrixView rows, float* out, std::size_t stride) const {
    const auto measure = function_ == Similarity::euclidean   ? cpu::Measure::squared_difference
                         : function_ == Similarity::manhattan ? cpu::Measure::absolute_difference
                                                              : cpu::Measure::product;
    kernels_.compare({measure, queries_, rows, out, stride});
    if (function_ == Similarity::dot) return;
    float row_scales[kBlockRows];
    if (function_ == Similarity::cosine) invert_lengths(rows, row_scales);
    for (std::size_t q = 0; q < queries_.rows(); ++q, out += stride) {
      if (function_ == Similarity::cosine) {
        for (std::size_t r = 0; r < rows.rows(); ++r) out[r] *= query_scales_[q] * row_scales[r];
      } else {
        const bool root = function_ == Similarity::euclidean;
        for (std::size_t r = 0; r < rows.rows(); ++r) out[r] = -(root ? std::sqrt(out[r]) : out[r]);
      }
    }
  }

 private:
  void invert_lengths(MatrixView rows, float* out) const {
    kernels_.compare({cpu::Measure::squared_difference, zeros_, rows, out, 0});
    for (std::size_t r = 0; r < rows.rows(); ++r) out[r] = 1 / std::max(std::sqrt(out[r]), 1e-12F);
  }

  const cpu::RowKernels& kernels_;
  Similarity function_;
  Scratch<float> aligned_;
  MatrixView queries_;
  MatrixView zeros_;
  float query_scales_[kTaskQueries]{};
};

const cpu::RowKernels& kernels_for(MatrixView a, MatrixView b) {
  if (a.columns() != b.columns()) {
    fail<InputError>("vectors of width {} cannot be compared with ones of width {}", a.columns(),
                     b.columns());
  }
  return cpu::row_kernels(default_instruction_set());
}

struct Task {
  std::size_t first_query;
  std::size_t queries;
  std::size_t first_row;
  MatrixView rows;
  const Scorer& scorer;
};

// The rows are the outer loop, so that a corpus larger than memory is read once.
void for_each_task(MatrixView queries, MatrixView corpus, Similarity function,
                   const Settings& settings, FunctionRef<void(const Task&)> run) {
  const cpu::RowKernels& kernels = kernels_for(queries, corpus);
  const std::size_t groups = divide_up(queries.rows(), kTaskQueries);
  const std::size_t tasks = groups * divide_up(corpus.rows(), kTaskRows);
  make_pool(settings, tasks)->for_each_task(tasks, [&](std::size_t i) {
    const std::size_t first_query = i % groups * kTaskQueries;
    const std::size_t first_row = i / groups * kTaskRows;
    const MatrixView group = queries.slice(first_query, kTaskQueries);
    run({first_query, group.rows(), first_row, corpus.slice(first_row, kTaskRows),
         Scorer(kernels, function, group)});
  });
}

// Each query's scores that reach its floor.
std::vector<std::vector<Scored>> candidates_of(const Task& task, std::span<const float> floors) {
  std::vector<std::vector<Scored>> candidates(task.queries);
  float scores[kTaskQueries][kBlockRows];
  for (std::size_t first = 0; first < task.rows.rows(); first += kBlockRows) {
    const MatrixView block = task.rows.slice(first, kBlockRows);
    task.scorer.score(block, &scores[0][0], kBlockRows);
    for (std::size_t q = 0; q < task.queries; ++q) {
      for (std::size_t r = 0; r < block.rows(); ++r) {
        const Scored hit{task.first_row + first + r, scores[q][r]};
        if (!std::isfinite(hit.score)) {
          fail<InputError>(
              "query {} or the corpus's vector {}, counting from 0, holds a NaN or an infinity",
              task.first_query + q, hit.index);
        }
        if (hit.score >= floors[q]) candidates[q].push_back(hit);
      }
    }
  }
  return candidates;
}

}  // namespace

Similarity parse_similarity(std::string_view name) {
  return value_named<InputError>(kSimilarities, name, "the similarity function");
}

std::string_view to_string(Similarity function) { return name_of(kSimilarities, function); }

std::vector<Scored> top_k(std::span<const float> scores, std::size_t count) {
  Best best(count);
  for (std::size_t i = 0; i < scores.size(); ++i) best.offer({i, scores[i]});
  return std::move(best).sorted();
}

Matrix similarity(MatrixView a, MatrixView b, Similarity function, const Settings& settings) {
  Matrix scores(a.rows(), b.rows());
  for_each_task(a, b, function, settings, [&](const Task& task) {
    float* const out = &scores.row(task.first_query)[task.first_row];
    for (std::size_t first = 0; first < task.rows.rows(); first += kBlockRows)
      task.scorer.score(task.rows.slice(first, kBlockRows), out + first, b.rows());
  });
  return scores;
}

std::vector<float> paired_similarity(MatrixView a, MatrixView b, Similarity function) {
  const cpu::RowKernels& kernels = kernels_for(a, b);
  if (a.rows() != b.rows())
    fail<InputError>("{} vectors cannot be paired with {}", a.rows(), b.rows());
  std::vector<float> scores(a.rows());
  for (std::size_t r = 0; r < a.rows(); ++r)
    Scorer(kernels, function, a.slice(r, 1)).score(b.slice(r, 1), &scores[r], 0);
  return scores;
}

std::vector<std::vector<Scored>> search(MatrixView queries, MatrixView corpus, std::size_t count,
                                        Similarity function, const Settings& settings) {
  std::vector<Best> best(queries.rows(), Best(count));
  std::mutex mutex;
  for_each_task(queries, corpus, function, settings, [&](const Task& task) {
    const std::span own(&best[task.first_query], task.queries);
    std::vector<float> floors(own.size());
    {
      const std::lock_guard lock(mutex);
      std::ranges::transform(own, floors.begin(), &Best::floor);
    }
    const std::vector<std::vector<Scored>> candidates = candidates_of(task, floors);
    const std::lock_guard lock(mutex);
    for (std::size_t q = 0; q < own.size(); ++q) {
      for (const Scored candidate : candidates[q]) own[q].offer(candidate);
    }
  });

  std::vector<std::vector<Scored>> hits(best.size());
  for (std::size_t q = 0; q < best.size(); ++q) hits[q] = std::move(best[q]).sorted();
  return hits;
}

}  // namespace mpnet

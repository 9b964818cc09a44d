#pragma once

#include "tasks/plan.h"
#include "train/starting_point.h"

namespace mpnet {

/// What a batch holds a number of: an example in tokens, or one window of a long one. The model
/// gives it a row of outputs for each of its windows' rows.
struct Sample {
  std::size_t tokens() const;
  std::size_t outputs() const;

  std::vector<Plan::Window> windows{};
  std::vector<std::size_t> targets{};
  float score = 0;
  Tensor features{};                     ///< A frozen encoder's vectors for those rows.
  std::vector<float> wanted{};           ///< A teacher's outputs.
  std::vector<std::size_t> predicted{};  ///< For two streams; see pretraining.h.
};

enum class Loss {
  classes,    ///< Cross-entropy of each row, which has a target.
  labels,     ///< Binary cross-entropy of each column. The targets are those that hold.
  number,     ///< The squared error from the score.
  position,   ///< Cross-entropy of each column, down the rows: a start and an end, or a choice.
  contrast,   ///< Cross-entropy of the first vector's cosines to all the batch's later ones.
  cosine,     ///< The squared error of two vectors' cosine from the score.
  imitation,  ///< The squared distance from the teacher's outputs.
};

/// Samples that stay on the disk until a step needs them.
class Corpus {
 public:
  virtual ~Corpus() = default;

  virtual std::size_t size() const = 0;
  virtual Sample at(std::size_t index) const = 0;
  virtual std::string hash() const = 0;
  virtual std::string remark() const = 0;  ///< What it holds, in a sentence.
};

struct TrainingSet {
  /// Throws InputError, naming the example, for any that does not fit the model or the task.
  static TrainingSet from(Task task, const Examples& examples, const StartingPoint& start,
                          const Settings& settings, ThreadPool& pool);

  std::size_t size() const { return corpus ? corpus->size() : samples.size(); }
  Sample at(std::size_t index) const { return corpus ? corpus->at(index) : samples[index]; }

  Loss loss = Loss::classes;
  std::vector<Sample> samples{};
  std::shared_ptr<const Corpus> corpus{};  ///< In their place,
  std::vector<double> token_counts{};      ///< with these for a language model.
  bool pairs = false;                      ///< The examples have two texts each.
  std::size_t truncated = 0;

  /// An example's score is `score_offset` plus `score_unit` times its sample's.
  double score_offset = 0;
  double score_unit = 1;
};

/// The rows of all their samples. It throws what `TrainingSet::from` would, but keeps nothing.
std::size_t count_outputs(Task task, const Examples& examples, const StartingPoint& start,
                          const Settings& settings, ThreadPool& pool);

/// For masked LM, whose samples list the rows that may be hidden. It keeps 15% of those, and hides
/// them as BERT does: 80% behind the mask, 10% behind a random token, and 10% not at all.
void hide_tokens(Sample& sample, const Tokenizer& tokenizer, std::uint64_t key);

}  // namespace mpnet

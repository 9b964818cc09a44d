#pragma once

#include "train/corpus.h"
#include "train/output_folder.h"
#include "train/teacher.h"

namespace mpnet {

/// Unlabelled texts, and what a teacher gives for each.
class TaughtCorpus final : public Corpus {
 public:
  /// Reads and checks the texts. The teacher and the student must outlive it.
  TaughtCorpus(const TrainingData& data, const Teacher& teacher, const StartingPoint& student,
               const std::filesystem::path& folder, ThreadPool& pool);

  /// Runs the teacher over the texts that no earlier run in this folder has done. It must come
  /// before `at`.
  void ask_teacher(const OutputFolder& folder, const TrainingCallbacks& callbacks);

  std::size_t size() const override { return texts_.size() / arity_; }
  std::string hash() const override { return texts_.hash(); }
  Sample at(std::size_t index) const override;
  std::string remark() const override;

  std::size_t arity() const { return arity_; }  ///< 2 for pairs.
  std::size_t truncated() const { return truncated_; }

  /// False for a corpus that is too small, or repeats itself too much, to have any text to spare.
  bool holds_out() const { return !held_out_.empty(); }
  /// What the student is compared on: texts that it never learns, or else the first that it does.
  Examples compared() const;

 private:
  void add(Example input);
  void keep_unseen(const std::vector<std::string>& prompts, ThreadPool& pool);
  Examples inputs(std::size_t begin, std::size_t end) const;

  const Teacher& teacher_;
  const StartingPoint& student_;
  Spool texts_;
  std::size_t arity_ = 0;  // A pair's texts are neighbours in the spool.
  std::size_t seen_ = 0;
  std::size_t truncated_ = 0;
  Examples held_out_;
  std::optional<File> outputs_;  // A row of floats for each input.
};

}  // namespace mpnet

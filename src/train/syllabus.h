#pragma once

#include "train/distillation.h"

namespace mpnet {

/// The model that a run starts from, and what it learns. The tasks differ here, and not in the
/// loop.
class Syllabus {
 public:
  /// Reads and checks all the data. The options must outlive it.
  Syllabus(Task task, TrainingData data, const std::filesystem::path& folder,
           const TrainOptions& options, ThreadPool& pool);
  Syllabus(const Syllabus&) = delete;
  Syllabus& operator=(const Syllabus&) = delete;

  /// The work that comes before the first step, or before carrying on.
  void prepare(const OutputFolder& folder, const TrainingCallbacks& callbacks);

  /// With whatever is drawn anew each time.
  Sample draw(std::size_t index, std::uint64_t key) const;

  /// Of the saved folder, loaded as a user would load it. There must be `eval` examples.
  Evaluation evaluate(const std::string& model, const ProgressCallback& on_progress) const;

  /// For `distill`.
  std::optional<Comparison> compare_with_teacher(const std::filesystem::path& model,
                                                 const std::optional<Evaluation>& evaluation) const;

  const Task task;
  Examples train;  ///< Empty where the set has a corpus. The trainer lets go of them once it has
                   ///< described them.
  Examples eval;
  std::optional<Teacher> teacher;
  StartingPoint start;
  TrainingSet set;

 private:
  void read(TrainingData& data) const;
  void check_eval(ThreadPool& pool) const;
  void score_teacher();

  const TrainOptions& options_;
  const Task eval_task_;
  std::shared_ptr<TaughtCorpus> taught_;
  std::optional<Evaluation> teacher_evaluation_;
};

}  // namespace mpnet

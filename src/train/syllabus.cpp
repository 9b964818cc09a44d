#include "train/syllabus.h"

#include "tasks/evaluation.h"
#include "train/comparison.h"
#include "train/options.h"
#include "train/pretraining.h"
#include "train/student.h"

namespace mpnet {
namespace {

// They are in another kind of file than the corpus, so only the options for labels apply to them,
// unless their column is named.
Examples read_teachers_examples(Task task, const TrainingData& data) {
  const ExampleOptions of_labels{.reading = {.decimal = data.reading.reading.decimal},
                                 .label_separator = data.reading.label_separator};
  Examples examples;
  try {
    for_each_example(task, data.eval_file, data.reading.label_column ? data.reading : of_labels,
                     [&](Example&& example) { examples.push_back(std::move(example)); });
  } catch (const InputError& error) {
    if (!examples.empty()) throw;
    fail<InputError>(
        "--eval takes {}, as evaluate {} does, and plain texts need none, since some of the corpus "
        "is held out ({})",
        task == Task::embed ? "scored or matching pairs" : "labelled examples", to_string(task),
        error.what());
  }
  check_examples(task, examples);
  return examples;
}

}  // namespace

Syllabus::Syllabus(Task task, TrainingData data, const std::filesystem::path& folder,
                   const TrainOptions& options, ThreadPool& pool)
    : task(task), options_(options), eval_task_(evaluation_task(task, options)) {
  read(data);
  const LabelNames labels = LabelNames::settle(task, data, options.labels);
  if (task == Task::distill) {
    start = student_of(teacher.emplace(options.model, options.settings), options);
    taught_ = std::make_shared<TaughtCorpus>(data, *teacher, start, folder, pool);
    set = {.loss = Loss::imitation,
           .corpus = taught_,
           .pairs = taught_->arity() == 2,
           .truncated = taught_->truncated()};
  } else {
    start = StartingPoint::load(task, data.train, labels, options);
    set = task == Task::pretrain
              ? pretraining_set(data, start, folder, pool)
              : TrainingSet::from(task, data.train, start, options.settings, pool);
  }
  if (!set.corpus) train = std::move(data.train);
  eval = std::move(data.eval);
  if (!eval.empty()) naming_eval([&] { teacher ? score_teacher() : check_eval(pool); });
}

// A corpus stays in its file.
void Syllabus::read(TrainingData& data) const {
  if ((!data.train_file.empty() && !data.train.empty()) ||
      (!data.eval_file.empty() && !data.eval.empty()))
    fail<InputError>("a set of examples is given both as a file and in memory");
  check_fields(task, data.reading);
  if (data.train_file.empty()) {
    check_examples(task, data.train);
  } else if (!takes_corpus(task)) {
    data.train = read_examples(task, data.train_file, data.reading);
  }

  if (!data.eval_file.empty()) {
    data.eval = task == Task::distill ? read_teachers_examples(eval_task_, data)
                                      : read_examples(eval_task_, data.eval_file, data.reading);
  } else if (!data.eval.empty()) {
    naming_eval([&] { check_examples(eval_task_, data.eval); });
  } else if (task == Task::distill && (data.reading.label_column || data.reading.label_separator)) {
    fail<InputError>(
        "distill reads no labels; --label-column and --label-separator are for --eval");
  }
}

void Syllabus::check_eval(ThreadPool& pool) const {
  constexpr std::size_t kFewestMaskable = 100;
  if (task != Task::embed && !train.empty() && form_of(task, eval[0]) != form_of(task, train[0])) {
    fail<InputError>("an example for evaluation is {}, but one for training is {}",
                     form_of(task, eval[0]), form_of(task, train[0]));
  }
  const std::size_t outputs = count_outputs(eval_task_, eval, start, options_.settings, pool);
  if (eval_task_ == Task::mlm && outputs < kFewestMaskable)
    fail<InputError>("evaluating a masked LM needs at least {} tokens", kFewestMaskable);
}

// That also finds any example that does not suit it.
void Syllabus::score_teacher() {
  if (!start.embedding && eval[0].texts.size() != taught_->arity())
    fail<InputError>("an example for evaluation is {}, but the corpus's are not",
                     form_of(eval_task_, eval[0]));
  teacher_evaluation_ = evaluate(options_.model, {});
}

void Syllabus::prepare(const OutputFolder& folder, const TrainingCallbacks& callbacks) {
  if (taught_) taught_->ask_teacher(folder, callbacks);
}

Sample Syllabus::draw(std::size_t index, std::uint64_t key) const {
  Sample sample = set.at(index);
  if (task == Task::mlm) hide_tokens(sample, *start.tokenizer, key);
  if (task == Task::pretrain) permute_tokens(sample, *start.tokenizer, key);
  return sample;
}

Evaluation Syllabus::evaluate(const std::string& model, const ProgressCallback& on_progress) const {
  return mpnet::evaluate(eval_task_, {model, options_.settings, eval, on_progress});
}

std::optional<Comparison> Syllabus::compare_with_teacher(
    const std::filesystem::path& model, const std::optional<Evaluation>& evaluation) const {
  if (!taught_) return std::nullopt;
  Comparison comparison =
      compare(options_.model, model.native(), options_.settings, taught_->compared());
  comparison.held_out = taught_->holds_out();
  comparison.teacher.evaluation = teacher_evaluation_;
  comparison.student.evaluation = evaluation;
  return comparison;
}

}  // namespace mpnet

#include "tasks/evaluation.h"

namespace mpnet {
namespace {

// A classifier may be SetFit's, whose body takes the settings of any embedding.
void check_settings(Task task, const Settings& settings) {
  using enum Task;
  const auto with_vectors = {classify, regress, embed, search};
  if (!settings.pooling.empty()) require_taken("--pooling", task, with_vectors);
  if (settings.normalize) require_taken("--normalize", task, with_vectors);
  if (settings.prompt) require_taken("--prompt", task, with_vectors);
  if (settings.stride)
    require_taken("--stride", task, {classify, regress, tag, answer, embed, search});
}

}  // namespace

Evaluation evaluate(Task task, std::string_view model, const Settings& settings,
                    const EvaluationData& data, const ProgressCallback& on_progress) {
  check_settings(task, settings);
  if (!data.corpus.empty()) require_taken("--corpus", task, {Task::search});
  if (!data.judgements.empty()) require_taken("--qrels", task, {Task::search});
  if (task == Task::search) return evaluate_search(model, settings, data, on_progress);
  return evaluate(task,
                  {model, settings, read_examples(task, data.path, data.options), on_progress});
}

Evaluation evaluate(Task task, std::string_view model, const Settings& settings,
                    const Examples& examples, const ProgressCallback& on_progress) {
  check_settings(task, settings);
  check_examples(task, examples);
  return evaluate(task, {model, settings, examples, on_progress});
}

Evaluation evaluate(Task task, const EvaluationCall& call) {
  switch (task) {
    case Task::classify:
      return evaluate_classify(call);
    case Task::regress:
      return evaluate_regress(call);
    case Task::tag:
      return evaluate_tag(call);
    case Task::answer:
      return evaluate_answer(call);
    case Task::choose:
      return evaluate_choose(call);
    case Task::mlm:
    case Task::pretrain:
      return evaluate_mlm(call);
    case Task::distill:
      fail<InputError>(
          "distill has no score of its own; evaluate the student on its teacher's task");
    case Task::embed:
    case Task::search:
      break;
  }
  return evaluate_embed(call);
}

}  // namespace mpnet

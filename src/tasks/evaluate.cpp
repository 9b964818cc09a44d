#include "tasks/evaluation.h"

namespace mpnet {

Evaluation evaluate(Task task, std::string_view model, const Settings& settings,
                    const EvaluationData& data, const ProgressCallback& on_progress) {
  if (task == Task::search) return evaluate_search(model, settings, data, on_progress);
  return evaluate(task,
                  {model, settings, read_examples(task, data.path, data.options), on_progress});
}

Evaluation evaluate(Task task, std::string_view model, const Settings& settings,
                    const Examples& examples, const ProgressCallback& on_progress) {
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

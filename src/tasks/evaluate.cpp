#include "base/names.h"
#include "tasks/evaluation.h"

namespace mpnet {

Task parse_task(std::string_view name) {
  constexpr Names<Task, 10> kTasks{{{"classify", Task::classify},
                                    {"regress", Task::regress},
                                    {"tag", Task::tag},
                                    {"answer", Task::answer},
                                    {"choose", Task::choose},
                                    {"mlm", Task::mlm},
                                    {"embed", Task::embed},
                                    {"sts", Task::embed},
                                    {"search", Task::search},
                                    {"retrieval", Task::search}}};
  return value_named<InputError>(kTasks, name, "the task");
}

Evaluation evaluate(Task task, std::string_view model, const Settings& settings,
                    const EvaluationData& data, const ProgressCallback& on_progress) {
  const EvaluationCall call{model, settings, data, on_progress};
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
      return evaluate_mlm(call);
    case Task::embed:
      return evaluate_embed(call);
    case Task::search:
      break;
  }
  return evaluate_search(call);
}

}  // namespace mpnet

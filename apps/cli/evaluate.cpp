#include "report.h"
#include "texts.h"

namespace mpnet::cli {

void evaluate(const Arguments& arguments) {
  const EvaluationData data{.path = input_path(arguments),
                            .options = example_options(arguments),
                            .corpus = arguments.corpus,
                            .judgements = arguments.judgements};
  Watcher watcher("evaluating");
  const Evaluation evaluation = mpnet::evaluate(arguments.task, arguments.model, arguments.settings,
                                                data, watcher.callback());
  watcher.finish(arguments.settings.max_length);
  print(evaluation_report(evaluation, arguments.json));
}

}  // namespace mpnet::cli

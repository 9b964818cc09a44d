#include <fmt/format.h>

#include "report.h"
#include "texts.h"

namespace mpnet::cli {

void evaluate(const Arguments& arguments) {
  const EvaluationData data{.path = input_path(arguments),
                            .reading = arguments.reading,
                            .second_column = arguments.second_column,
                            .label_column = arguments.label_column,
                            .corpus = arguments.corpus,
                            .judgements = arguments.judgements};
  Watcher watcher("evaluating");
  const Evaluation evaluation = mpnet::evaluate(arguments.task, arguments.model, arguments.settings,
                                                data, watcher.callback());
  watcher.finish(arguments.settings.max_length);

  JsonObject object;
  std::string plain;
  for (const auto& [name, value] : evaluation.metrics) {
    object[name] = value;
    plain += fmt::format("{:<12} {:.4f}\n", name, value);
  }
  object["examples"] = evaluation.examples;
  print(arguments.json ? json_line(object)
                       : plain + fmt::format("{:<12} {}\n", "examples", evaluation.examples));
}

}  // namespace mpnet::cli

#include "tasks/examples.h"

#include <cmath>

#include "base/names.h"

namespace mpnet {
namespace {

constexpr Names<Task, 12> kTasks{{{"classify", Task::classify},
                                  {"regress", Task::regress},
                                  {"tag", Task::tag},
                                  {"answer", Task::answer},
                                  {"choose", Task::choose},
                                  {"mlm", Task::mlm},
                                  {"embed", Task::embed},
                                  {"pretrain", Task::pretrain},
                                  {"distill", Task::distill},
                                  {"sts", Task::embed},
                                  {"search", Task::search},
                                  {"retrieval", Task::search}}};

void check_example(Task task, const Example& example) {
  const std::size_t texts = example.texts.size();
  const auto require_texts = [&](bool enough, std::string_view wanted) {
    if (!enough) fail<InputError>("it needs {}, but its texts number {}", wanted, texts);
  };
  if (example.score && !std::isfinite(static_cast<float>(*example.score)))
    fail<InputError>("its score is {}", *example.score);
  switch (task) {
    case Task::regress:
      if (!example.score) fail<InputError>("it has no score");
      [[fallthrough]];
    case Task::classify:
    case Task::distill:
      return require_texts(texts == 1 || texts == 2, "a text or a pair");
    case Task::tag:
      if (texts == example.labels.size()) return;
      fail<InputError>("it has {} words but {} tags", texts, example.labels.size());
    case Task::answer:
      return require_texts(texts == 2, "a question and a context");
    case Task::choose:
      require_texts(texts >= 2, "a prompt and its choices");
      if (!example.choice) fail<InputError>("it does not say which choice is right");
      if (*example.choice < texts - 1) return;
      fail<InputError>("the label is {}, but there are {} choices, counted from 0", *example.choice,
                       texts - 1);
    case Task::mlm:
    case Task::pretrain:
      return require_texts(texts == 1, "one text");
    case Task::embed:
      return require_texts(example.score ? texts == 2 : texts >= 2, "a pair");
    case Task::search:
      break;
  }
}

}  // namespace

Task parse_task(std::string_view name) { return value_named<InputError>(kTasks, name, "the task"); }
std::string_view to_string(Task task) { return name_of(kTasks, task); }

std::string_view form_of(Task task, const Example& example) {
  if (task == Task::embed) return example.score ? "a pair with a score" : "a pair with no score";
  if (task != Task::classify && task != Task::regress) return "";
  return example.texts.size() == 1 ? "a single text" : "a pair of texts";
}

void require_taken(std::string_view option, Task task, std::initializer_list<Task> takers) {
  if (std::ranges::contains(takers, task)) return;
  std::string names;
  for (const Task taker : takers) {
    names += names.empty() ? "" : taker == *std::rbegin(takers) ? " and " : ", ";
    names += to_string(taker);
  }
  fail<InputError>("{} is for {}, not for {}", option, names, to_string(task));
}

void check_fields(Task task, const ExampleOptions& options) {
  using enum Task;
  if (options.reading.id_column) require_taken("--id-column", task, {search});
  if (options.second_column) {
    require_taken("--second-column", task,
                  {classify, regress, answer, choose, embed, search, distill});
  }
  if (options.label_column) {
    require_taken("--label-column", task,
                  {classify, regress, tag, answer, choose, embed, search, distill});
  }
  if (options.label_separator) require_taken("--label-separator", task, {classify, distill});
  if (options.negative_column) require_taken("--negative-column", task, {embed});
  if (options.negative_column && options.label_column)
    fail<InputError>("pairs have negatives or a score; give --negative-column or --label-column");
}

void check_examples(Task task, const Examples& examples) {
  if (task == Task::search)
    fail<InputError>(
        "search has no examples of its own; give embed pairs of queries and documents");
  if (examples.empty()) fail<InputError>("there are no examples");
  for (std::size_t i = 0; i < examples.size(); ++i) {
    naming_example(examples, i, [&] {
      check_example(task, examples[i]);
      if (form_of(task, examples[i]) == form_of(task, examples[0])) return;
      fail<InputError>("it is {}, but the first is {}", form_of(task, examples[i]),
                       form_of(task, examples[0]));
    });
  }
}

std::vector<std::string_view> texts_at(const Examples& examples, std::size_t place) {
  std::vector<std::string_view> texts(examples.size());
  for (std::size_t i = 0; i < examples.size(); ++i) texts[i] = examples[i].texts[place];
  return texts;
}

std::vector<double> scores_in(const Examples& examples) {
  std::vector<double> scores(examples.size());
  for (std::size_t i = 0; i < examples.size(); ++i) scores[i] = examples[i].score.value_or(NAN);
  return scores;
}

}  // namespace mpnet

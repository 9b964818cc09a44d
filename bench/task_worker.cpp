// Our side of bench/tasks.py. A request is a verb, which is ignored, and a file of records.

#include <mpnet/mpnet.h>

#include <chrono>
#include <iostream>

namespace {

using namespace mpnet;

struct Inputs {
  std::vector<std::string> texts;
  std::vector<std::string> seconds;
  std::vector<ChoiceQuestion> questions;
};

using Call = std::function<void(const Inputs&)>;

Call load(std::string_view task, std::string_view name, const Settings& settings) {
  if (task == "classify")
    return [model = TextClassifier(name, settings)](const Inputs& x) { model.classify(x.texts); };
  if (task == "rerank")
    return [model = TextClassifier(name, settings)](const Inputs& x) {
      model.rerank(x.texts[0], x.seconds);
    };
  if (task == "tag")
    return [model = Tagger(name, settings)](const Inputs& x) { model.tag(x.texts); };
  if (task == "answer")
    return [model = QuestionAnswerer(name, settings)](const Inputs& x) {
      model.answer(x.texts, x.seconds);
    };
  if (task == "choose")
    return
        [model = MultipleChooser(name, settings)](const Inputs& x) { model.choose(x.questions); };
  return [model = MaskFiller(name, settings)](const Inputs& x) { model.fill_mask(x.texts); };
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw InputError("usage: mpnet_task_worker MODEL COMPUTE_TYPE THREADS TASK");
  const Call call =
      load(argv[4], argv[1],
           {.compute_type = parse_compute_type(argv[2]), .threads = std::stoul(argv[3])});
  for (std::string verb, path, rest; std::getline(std::cin, verb, '\t') &&
                                     std::getline(std::cin, path, '\t') &&
                                     std::getline(std::cin, rest);) {
    Inputs inputs;
    for_each_record(path, {}, {"text"}, [&](const Record& record) {
      inputs.texts.push_back(record.text("text"));
      if (record.has("second")) inputs.seconds.push_back(record.text("second"));
      if (record.has("choices"))
        inputs.questions.push_back({inputs.texts.back(), record.names("choices")});
    });
    const auto start = std::chrono::steady_clock::now();
    call(inputs);
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
              << '\n'
              << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

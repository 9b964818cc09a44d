// The routes that no other server has. Each gives a list with the command's JSON for each input.

#include "operations.h"
#include "routes.h"
#include "writing.h"

namespace mpnet::server::heads {
namespace {

constexpr std::size_t kMostResults = 1000;

void write_each(const Outcome& outcome, std::string& out) {
  append_list(outcome.outputs, out, [&](const Output& output) { out += output.json; });
}

}  // namespace

Call tag(const Asked& asked) {
  Operation operation =
      tagging(asked.model.as<Tagger>(), {.stride = asked.model.settings().stride});
  return {work_on_texts(asked, std::move(operation), asked.body["inputs"]), write_each};
}

Call answer(const Asked& asked) {
  const auto& model = asked.model.as<QuestionAnswerer>();
  const Body& body = asked.body;
  AnswerOptions options{.stride = asked.model.settings().stride};
  options.top_k = body.option("top_k").count(1, kMostResults).value_or(options.top_k);
  options.allow_no_answer = body.option("allow_no_answer").flag(options.allow_no_answer);
  options.max_answer_length =
      body.option("max_answer_length").count(1, kMostResults).value_or(options.max_answer_length);
  std::vector<Input> inputs;
  for (const Field& field : body.one_or_batch(body["inputs"]))
    inputs.push_back({field["question"].text(), field["context"].text()});
  return {{answering(model, options), std::move(inputs), may_truncate(asked)}, write_each};
}

Call choose(const Asked& asked) {
  const auto& model = asked.model.as<MultipleChooser>();
  std::vector<Input> inputs;
  for (const Field& field : asked.body.one_or_batch(asked.body["inputs"])) {
    Input& texts = inputs.emplace_back(Input{field["prompt"].text()});
    for (const Field& choice : asked.body.batch(field["choices"])) texts.push_back(choice.text());
  }
  return {{choosing(model), std::move(inputs), may_truncate(asked)}, write_each};
}

Call fill_mask(const Asked& asked) {
  FillOptions options;
  options.top_k = asked.body.option("top_k").count(1, kMostResults).value_or(options.top_k);
  return {work_on_texts(asked, mask_filling(asked.model.as<MaskFiller>(), options),
                        asked.body["inputs"]),
          write_each};
}

}  // namespace mpnet::server::heads

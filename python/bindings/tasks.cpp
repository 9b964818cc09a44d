// Every argument comes by keyword. The results have the fields of the command's JSON.

#include "arguments.h"

namespace mpnet::python {
namespace {

// What one call holds while it runs.
struct Call {
  explicit Call(const nb::kwargs& keywords) : given(keywords), follower(given["on_progress"]) {}

  std::vector<std::string_view> texts(const char* name) { return views.each(given[name], name); }

  std::vector<std::vector<std::string>> lists(const char* name) {
    std::vector<std::vector<std::string>> copies;
    for (const auto& list : views.each_of_each(given[name], name))
      copies.emplace_back(list.begin(), list.end());
    return copies;
  }

  const Keywords given;
  Follower follower;
  TextViews views;
};

template <class... Values>
nb::dict record(const std::array<const char*, sizeof...(Values)>& names, const Values&... values) {
  nb::dict fields;
  const char* const* name = names.data();
  ((fields[*name++] = values), ...);
  return fields;
}

template <class Item, class Convert>
List lists_of(const std::vector<std::vector<Item>>& results, const Convert& convert) {
  return list_of(results, [&](const std::vector<Item>& own) { return list_of(own, convert); });
}

ClassifyOptions classify_options(Call& call) {
  ClassifyOptions options{.on_progress = call.follower.callback()};
  call.given.read("raw_scores", options.raw_scores);
  return options;
}

Matrix score(const TextClassifier& model, Call& call, const ClassifyOptions& options) {
  const Texts first = call.texts("texts");
  if (call.given["second"].is_none())
    return call.follower.run([&] { return model.classify(first, options); });
  const Texts second = call.texts("second");
  return call.follower.run([&] { return model.classify_pairs(first, second, options); });
}

Floats scores(const TextClassifier& model, const nb::kwargs& keywords) {
  Call call(keywords);
  return to_numpy(score(model, call, classify_options(call)));
}

List classify(const TextClassifier& model, const nb::kwargs& keywords) {
  Call call(keywords);
  std::optional<std::size_t> count;
  call.given.read("top_k", count);
  const ClassifyOptions options = classify_options(call);
  const Matrix all = score(model, call, options);
  std::vector<std::vector<Scored>> chosen(all.rows());
  for (std::size_t r = 0; r < all.rows(); ++r)
    chosen[r] = count ? top_k(all.row(r), *count) : model.decide(all.row(r), options.raw_scores);
  return lists_of(chosen, [&](Scored label) {
    return record({"label", "score"}, model.labels()[label.index], label.score);
  });
}

List rerank(const TextClassifier& model, const nb::kwargs& keywords) {
  Call call(keywords);
  const std::string_view query = call.views.one(call.given["query"], "query");
  const Texts documents = call.texts("documents");
  std::size_t count = documents.size();
  call.given.read("top_k", count);
  const ClassifyOptions options = classify_options(call);
  auto ranking = call.follower.run([&] { return model.rerank(query, documents, options); });
  ranking.resize(std::min(count, ranking.size()));
  return list_of(ranking, [&](Scored hit) {
    return record({"index", "score", "text"}, hit.index, hit.score, documents[hit.index]);
  });
}

TagOptions tag_options(Call& call) {
  TagOptions options{.on_progress = call.follower.callback()};
  call.given.read("stride", options.stride);
  return options;
}

List tag(const Tagger& model, const nb::kwargs& keywords) {
  Call call(keywords);
  const Texts texts = call.texts("texts");
  const TagOptions options = tag_options(call);
  return lists_of(call.follower.run([&] { return model.tag(texts, options); }),
                  [](const Entity& entity) {
                    const auto& [text, bytes, place] = entity.span;
                    return record({"label", "score", "text", "start", "end"}, entity.label,
                                  entity.score, text, place.begin, place.end);
                  });
}

std::vector<std::vector<std::string>> tag_words(const Tagger& model, const nb::kwargs& keywords) {
  Call call(keywords);
  const auto sentences = call.lists("sentences");
  const TagOptions options = tag_options(call);
  return call.follower.run([&] { return model.tag_words(sentences, options); });
}

List answer(const QuestionAnswerer& model, const nb::kwargs& keywords) {
  Call call(keywords);
  const Texts questions = call.texts("questions");
  std::vector<std::string_view> contexts = call.texts("contexts");
  if (nb::isinstance<nb::str>(call.given["contexts"]))
    contexts = std::vector(questions.size(), contexts[0]);
  AnswerOptions options{.on_progress = call.follower.callback()};
  call.given.read("top_k", options.top_k)
      .read("allow_no_answer", options.allow_no_answer)
      .read("max_answer_length", options.max_answer_length)
      .read("stride", options.stride);
  return lists_of(call.follower.run([&] { return model.answer(questions, contexts, options); }),
                  [](const Answer& found) {
                    constexpr std::array kNames{"answer", "score", "start", "end"};
                    if (!found.span)
                      return record(kNames, nb::none(), found.score, nb::none(), nb::none());
                    const auto& [text, bytes, place] = *found.span;
                    return record(kNames, text, found.score, place.begin, place.end);
                  });
}

List choose(const MultipleChooser& model, const nb::kwargs& keywords) {
  Call call(keywords);
  const Texts prompts = call.texts("prompts");
  auto choices = call.lists("choices");
  if (choices.size() != prompts.size()) throw InputError("each prompt needs one list of choices");
  std::vector<ChoiceQuestion> questions(prompts.size());
  for (std::size_t q = 0; q < questions.size(); ++q)
    questions[q] = {std::string(prompts[q]), std::move(choices[q])};
  const ProgressCallback on_progress = call.follower.callback();
  auto question = questions.begin();
  return list_of(call.follower.run([&] { return model.choose(questions, on_progress); }),
                 [&](const std::vector<float>& probabilities) {
                   const Scored best = top_k(probabilities, 1)[0];
                   return record({"index", "choice", "score", "scores"}, best.index,
                                 question++->choices[best.index], best.score, probabilities);
                 });
}

List fill_mask(const MaskFiller& model, const nb::kwargs& keywords) {
  Call call(keywords);
  const Texts texts = call.texts("texts");
  FillOptions options{.on_progress = call.follower.callback()};
  call.given.read("top_k", options.top_k);
  const auto candidate = [](const MaskFill::Candidate& c) {
    return record({"text", "score", "token", "id"}, c.text, c.score, c.token, c.id);
  };
  return lists_of(call.follower.run([&] { return model.fill_mask(texts, options); }),
                  [&](const MaskFill& fill) {
                    return record({"start", "end", "candidates"}, fill.mask.characters.begin,
                                  fill.mask.characters.end, list_of(fill.candidates, candidate));
                  });
}

}  // namespace

void bind_tasks(nb::module_& module) {
  loadable<TextClassifier>(module, "TextClassifier")
      .def("scores", scores)
      .def("classify", classify)
      .def("rerank", rerank)
      .def("labels", &TextClassifier::labels)
      .def("problem_type",
           [](const TextClassifier& model) { return to_string(model.problem_type()); });
  loadable<Tagger>(module, "Tagger")
      .def("tag", tag)
      .def("tag_words", tag_words)
      .def("labels", &Tagger::labels);
  loadable<QuestionAnswerer>(module, "QuestionAnswerer").def("answer", answer);
  loadable<MultipleChooser>(module, "MultipleChooser").def("choose", choose);
  loadable<MaskFiller>(module, "MaskFiller").def("fill_mask", fill_mask);
}

}  // namespace mpnet::python

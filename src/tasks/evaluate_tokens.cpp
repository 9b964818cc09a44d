#include <algorithm>
#include <cmath>
#include <random>

#include "model/losses.h"
#include "mpnet/tasks.h"
#include "tasks/chunks.h"
#include "tasks/evaluation.h"
#include "tasks/labels.h"
#include "tasks/metrics.h"
#include "tasks/windows.h"

namespace mpnet {

Evaluation evaluate_tag(const EvaluationCall& call) {
  std::vector<std::vector<std::string>> sentences;
  for (const Example& example : call.examples) sentences.push_back(example.texts);
  const Tagger model(call.model, call.settings);
  const std::vector<std::string> names = model.labels();
  const LabelIds ids = tag_ids(call.examples, names);
  const auto predicted =
      model.tag_words(sentences, {.stride = call.settings.stride, .on_progress = call.on_progress});

  Overlap entities;
  Overlap words;
  for (std::size_t r = 0; r < sentences.size(); ++r) {
    std::vector<std::string> actual(ids[r].size());
    for (std::size_t w = 0; w < actual.size(); ++w) {
      actual[w] = names[ids[r][w]];
      words.add(actual[w] == predicted[r][w], true);
    }
    const std::vector<Chunk> wanted = chunks_in(actual);
    for (const Chunk& chunk : chunks_in(predicted[r])) {
      const auto same = std::ranges::lower_bound(wanted, chunk.words.begin, {},
                                                 [](const Chunk& c) { return c.words.begin; });
      entities.shared += same != wanted.end() && *same == chunk ? 1 : 0;
      ++entities.predicted;
    }
    entities.actual += static_cast<double>(wanted.size());
  }
  return {sentences.size(),
          {{"f1", entities.f1()},
           {"precision", entities.precision()},
           {"recall", entities.recall()},
           {"accuracy", words.recall()}}};
}

// "No answer" is a possible prediction only if some question has none.
Evaluation evaluate_answer(const EvaluationCall& call) {
  const bool unanswerable =
      std::ranges::any_of(call.examples, [](const Example& x) { return x.labels.empty(); });
  const auto answers = QuestionAnswerer(call.model, call.settings)
                           .answer(texts_at(call.examples, 0), texts_at(call.examples, 1),
                                   {.allow_no_answer = unanswerable,
                                    .stride = call.settings.stride,
                                    .on_progress = call.on_progress});

  double exact = 0;
  double f1 = 0;
  for (std::size_t r = 0; r < answers.size(); ++r) {
    const std::vector<std::string> predicted =
        answer_words(answers[r][0].span.value_or(TextSpan{}).text);
    std::vector<std::string> accepted = call.examples[r].labels;
    if (accepted.empty()) accepted.emplace_back();
    bool matched = false;
    double best = 0;
    for (const std::string& answer : accepted) {
      const std::vector<std::string> actual = answer_words(answer);
      matched = matched || predicted == actual;
      best = std::max(best, answer_f1(predicted, actual));
    }
    exact += matched ? 1 : 0;
    f1 += best;
  }
  const auto count = static_cast<double>(answers.size());
  return {answers.size(), {{"f1", f1 / count}, {"exact_match", exact / count}}};
}

// 15% of each text's tokens are masked, chosen by its number alone so that models can be compared.
Evaluation evaluate_mlm(const EvaluationCall& call) {
  const std::vector<std::string_view> texts = texts_at(call.examples, 0);
  const auto model = TextNetwork::load(call.model, call.settings, Head::masked_lm);
  const std::int32_t mask = model->tokenizer.mask_id();
  struct Guess {
    std::size_t id;
    double loss = 0;
    bool right = false;
  };
  std::vector<std::vector<Guess>> guesses(texts.size());
  const auto plan_for = [&](std::size_t i) {
    Pieces pieces = model->tokenizer.split(texts[i], OffsetUnit::none, false);
    std::mt19937_64 random(i);
    std::vector<std::size_t> masked;
    for (std::size_t p = 0; p < pieces.size(); ++p) {
      if (random() % 100 >= 15 || model->tokenizer.is_special(pieces.ids[p])) continue;
      masked.push_back(p);
      guesses[i].push_back({static_cast<std::size_t>(std::exchange(pieces.ids[p], mask))});
    }
    Plan plan{.take = [&, i](std::size_t row, std::span<const float> logits) {
      Guess& guess = guesses[i][row];
      guess.loss = cross_entropy(logits, guess.id);
      guess.right = top_k(logits, 1)[0].index == guess.id;
    }};
    add_sliding_windows(model->tokenizer, model->max_length, pieces, masked, 0, plan);
    return plan;
  };
  run_plans(*model, texts.size(), "text", plan_for, call.on_progress);

  Overlap tokens;
  double loss = 0;
  for (const std::vector<Guess>& text : guesses) {
    for (const Guess& guess : text) {
      tokens.add(guess.right, true);
      loss += guess.loss;
    }
  }
  if (tokens.actual == 0) fail<InputError>("the texts have too few tokens to mask any");
  loss /= tokens.actual;
  return {texts.size(),
          {{"loss", loss}, {"perplexity", std::exp(loss)}, {"accuracy", tokens.recall()}}};
}

}  // namespace mpnet

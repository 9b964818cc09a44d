#include <algorithm>
#include <ranges>

#include "base/bounds.h"
#include "base/fail.h"
#include "model/losses.h"
#include "tasks/spans.h"
#include "tasks/windows.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

// A context's pieces, in windows. Each window's rows of logits are <s> and then its pieces.
struct Context {
  Context(std::string_view whole, const Pieces& pieces) : text(whole), words(pieces.size()) {
    const std::vector<std::size_t> starts = word_starts(text, pieces);
    const std::vector<Offsets> places = word_places(pieces, starts);
    for (std::size_t p = 0, w = 0; p < pieces.size(); ++p) {
      if (w + 1 < starts.size() && starts[w + 1] == p) ++w;
      words[p] = places[w];
    }
  }

  std::string_view text;
  std::vector<Offsets> words;  // For each piece, the bytes of its word.
  std::vector<Offsets> windows;
};

// The best distinct spans so far.
class Shortlist {
 public:
  explicit Shortlist(std::size_t size) : size_(size) {}

  void offer(Offsets bytes, float score) {
    if (entries_.size() == size_ && score <= entries_.back().second) return;
    const auto same = std::ranges::find(entries_, bytes, &Entry::first);
    if (same != entries_.end() && same->second >= score) return;
    if (same != entries_.end()) entries_.erase(same);
    entries_.emplace(
        std::ranges::find_if(entries_, [&](const Entry& other) { return other.second < score; }),
        bytes, score);
    if (entries_.size() > size_) entries_.pop_back();
  }

  std::vector<Answer> answers(std::string_view text) const {
    const std::vector<Offsets> places(std::from_range, std::views::keys(entries_));
    std::vector<Answer> result;
    for (TextSpan& span : spans_at(text, places))
      result.push_back({std::move(span), entries_[result.size()].second});
    return result;
  }

 private:
  using Entry = std::pair<Offsets, float>;

  std::size_t size_;
  std::vector<Entry> entries_;  // The best first.
};

std::vector<float> probabilities_in(const Matrix& logits, std::size_t first_row, std::size_t rows,
                                    std::size_t column) {
  std::vector<float> values(rows);
  for (std::size_t r = 0; r < rows; ++r) values[r] = logits.row(first_row + r)[column];
  softmax(values);
  return values;
}

// A context has no answer only if every window says so, so that score is the least of theirs.
std::vector<Answer> best_answers(const Context& context, const Matrix& logits,
                                 const AnswerOptions& options) {
  Shortlist shortlist(options.top_k);
  float no_answer = 1;
  std::size_t first_row = 0;
  for (const Offsets window : context.windows) {
    const std::vector<float> starts = probabilities_in(logits, first_row, 1 + window.size(), 0);
    const std::vector<float> ends = probabilities_in(logits, first_row, 1 + window.size(), 1);
    first_row += 1 + window.size();
    no_answer = std::min(no_answer, starts[0] * ends[0]);
    for (std::size_t a = 0; a < window.size(); ++a) {
      for (std::size_t b = a; b < window.size() && b - a < options.max_answer_length; ++b) {
        shortlist.offer(
            {context.words[window.begin + a].begin, context.words[window.begin + b].end},
            starts[1 + a] * ends[1 + b]);
      }
    }
  }
  std::vector<Answer> answers = shortlist.answers(context.text);
  if (options.allow_no_answer || answers.empty()) {
    answers.insert(
        std::ranges::find_if(answers, [&](const Answer& other) { return other.score < no_answer; }),
        {std::nullopt, no_answer});
  }
  answers.resize(std::min(answers.size(), options.top_k));
  return answers;
}

void check(const AnswerOptions& options) {
  constexpr std::size_t kMostAnswers = 1000;
  require_within("top_k", options.top_k, 1, kMostAnswers);
  if (options.max_answer_length == 0) fail<InputError>("max_answer_length must be at least 1");
}

Plan plan_of(const Tokenizer& tokenizer, std::size_t window, std::string_view question,
             std::string_view text, const AnswerOptions& options, std::vector<Answer>& result) {
  const Pieces pieces = tokenizer.split(text, OffsetUnit::bytes, true);
  Context context(text, pieces);
  Plan plan;
  context.windows = add_question_windows(tokenizer, window, question, pieces, options.stride, plan);
  plan.finish = [&options, &result, context = std::move(context)](const Matrix& logits) {
    result = best_answers(context, logits, options);
  };
  return plan;
}

}  // namespace

QuestionAnswerer::QuestionAnswerer(std::string_view model, const Settings& settings)
    : TextModel(TextNetwork::load(model, settings, Head::answer)) {
  max_length_ = settings.max_length.value_or(std::min(kAnswerWindow, max_length_));
}

std::vector<std::vector<Answer>> QuestionAnswerer::answer(const Texts& questions,
                                                          const Texts& contexts,
                                                          const AnswerOptions& options) const {
  require_pairs(questions.size(), contexts.size());
  check(options);
  std::vector<std::vector<Answer>> results(questions.size());
  const auto plan_for = [&](std::size_t i) {
    return plan_of(network_->tokenizer, max_length_, questions[i], contexts[i], options,
                   results[i]);
  };
  run_plans(*network_, questions.size(), "question", plan_for, options.on_progress);
  return results;
}

InputSize QuestionAnswerer::measure(std::string_view question, std::string_view context,
                                    const AnswerOptions& options) const {
  check(options);
  std::vector<Answer> unused;
  return size_of(*network_,
                 plan_of(network_->tokenizer, max_length_, question, context, options, unused));
}

}  // namespace mpnet

#include "train/samples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "base/utf8.h"
#include "io/record_source.h"
#include "tasks/examples.h"
#include "tasks/labels.h"
#include "tasks/spans.h"
#include "tasks/windows.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

// The first answer's bytes in the context, less any spaces at its ends.
Offsets answer_place(const Example& example) {
  const std::string_view context = example.texts[1];
  const std::string& answer = example.labels[0];
  std::size_t begin = example.answer_start ? 0 : context.find(answer);
  if (begin == std::string_view::npos)
    fail<InputError>("the answer {:?} is not in the context", answer);
  for (std::size_t left = example.answer_start.value_or(0); left > 0 && begin < context.size();
       --left)
    begin += decode_utf8(context, begin).size;
  if (!context.substr(begin).starts_with(answer)) {
    fail<InputError>("the answer {:?} is not at character {} of the context, counted from 0",
                     answer, example.answer_start.value_or(0));
  }
  const std::string_view core = trimmed(answer);
  begin += core.data() - answer.data();
  return {begin, begin + core.size()};
}

// Cuts one example into samples, as the task would cut it to predict.
class Cutter {
 public:
  Cutter(const StartingPoint& start, const Settings& settings)
      : start_(start), settings_(settings), tokenizer_(*start.tokenizer) {}

  void cut(Task task, const Example& example, std::span<const std::size_t> labels) {
    const std::vector<std::string>& texts = example.texts;
    if (task == Task::tag) return tagged(texts, labels);
    if (task == Task::answer) return answered(example);
    if (task == Task::mlm) return maskable(texts[0]);

    std::vector<std::size_t> targets(labels.begin(), labels.end());
    if (start_.embedding) {
      add_embedded(example, *start_.embedding);
    } else if (task == Task::choose) {
      for (const std::string& choice : std::span(texts).subspan(1)) add_whole({texts[0], choice});
      targets = {example.choice.value_or(0)};
    } else {
      add_whole(texts.size() == 1 ? TokenizerInput{texts[0]} : TokenizerInput{texts[0], texts[1]});
    }
    samples.push_back({std::move(plan.windows), std::move(targets)});
  }

  Plan plan;
  std::vector<Sample> samples;

 private:
  void add_whole(const TokenizerInput& input, std::optional<std::size_t> length = {}) {
    plan.add_whole(
        encode(tokenizer_, input,
               {.max_length = length.value_or(start_.max_length), .offsets = OffsetUnit::none}));
  }

  void add_embedded(const Example& example, const EmbeddingRecipe& recipe) {
    for (const std::string& text : example.texts) {
      const TextRole role = example.score          ? TextRole::plain
                            : plan.windows.empty() ? TextRole::query
                                                   : TextRole::document;
      add_whole({prompt_for(recipe.config, {}, {.role = role}) + text}, recipe.length_for(role));
    }
  }

  // A word's first piece takes its tag, and the others take no part in the loss.
  void tagged(const std::vector<std::string>& words, std::span<const std::size_t> tags) {
    const Pieces pieces = tokenizer_.split(Words{words}, OffsetUnit::none, true);
    const std::vector<std::size_t> starts = first_pieces(pieces);
    add_sliding_windows(tokenizer_, start_.max_length, pieces, starts, settings_.stride, plan);
    auto piece = starts.begin();
    for (Plan::Window& window : plan.windows) {
      std::vector<std::size_t> targets(window.rows.size());
      for (std::size_t& target : targets) target = tags[pieces.words[*piece++]];
      samples.push_back({{std::move(window)}, std::move(targets)});
    }
  }

  // As in transformers, every token is a candidate, and a window without the whole answer has <s>.
  void answered(const Example& example) {
    const Pieces pieces = tokenizer_.split(example.texts[1], OffsetUnit::bytes, false);
    const std::vector<Offsets> parts = add_question_windows(
        tokenizer_, start_.max_length, example.texts[0], pieces, settings_.stride, plan);
    Offsets answer;  // In pieces.
    if (!example.labels.empty()) {
      const Offsets bytes = answer_place(example);
      const auto count = [&](const auto& is_before) -> std::size_t {
        return std::ranges::partition_point(pieces.offsets, is_before) - pieces.offsets.begin();
      };
      answer = {count([&](Offsets piece) { return piece.end <= bytes.begin; }),
                count([&](Offsets piece) { return piece.begin < bytes.end; })};
      if (bytes.size() == 0 || answer.begin >= answer.end)
        fail<InputError>(
            "the answer is empty; a question with no answer has an empty list of them");
    }
    for (std::size_t w = 0; w < parts.size(); ++w) {
      Plan::Window& window = plan.windows[w];
      std::vector<std::size_t> targets{0, 0};
      if (answer.size() > 0 && parts[w].contains(answer.begin) &&
          parts[w].contains(answer.end - 1)) {
        targets = {window.rows[1 + answer.begin - parts[w].begin],
                   window.rows[answer.end - parts[w].begin]};
      }
      window.rows.resize(window.ids.size());
      std::iota(window.rows.begin(), window.rows.end(), 0);
      samples.push_back({{std::move(window)}, std::move(targets)});
    }
  }

  void maskable(std::string_view text) {
    const Pieces pieces = tokenizer_.split(text, OffsetUnit::none, false);
    std::vector<std::size_t> ordinary;
    for (std::size_t p = 0; p < pieces.size(); ++p) {
      if (!tokenizer_.is_special(pieces.ids[p])) ordinary.push_back(p);
    }
    add_sliding_windows(tokenizer_, start_.max_length, pieces, ordinary, 0, plan);
    for (Plan::Window& window : plan.windows) samples.push_back({{std::move(window)}});
  }

  const StartingPoint& start_;
  const Settings& settings_;
  const Tokenizer& tokenizer_;
};

Loss loss_for(Task task, const Example& example, const MPNetConfig& config) {
  if (task == Task::embed) return example.score ? Loss::cosine : Loss::contrast;
  if (task == Task::regress) return Loss::number;
  if (task == Task::answer || task == Task::choose) return Loss::position;
  return task == Task::classify && config.problem_type == ProblemType::multi_label_classification
             ? Loss::labels
             : Loss::classes;
}

// On one thread, so that the first bad example is the one that is named. It costs a thousandth of
// an epoch.
void cut_each(Task task, const Examples& examples, const StartingPoint& start,
              const Settings& settings, ThreadPool& pool,
              FunctionRef<void(const Example&, Cutter&)> use) {
  const MPNetConfig& config = start.checkpoint.config;
  const LabelIds labels = task == Task::tag || task == Task::classify
                              ? named_ids(examples, config.labels())
                              : LabelIds(examples.size());
  if (task == Task::classify && loss_for(task, examples[0], config) == Loss::classes)
    require_one_label_each(examples);
  if (task == Task::mlm) start.tokenizer->mask_id();

  std::size_t samples = 0;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    pool.check_interrupt();
    Cutter cutter(start, settings);
    naming_example(examples, i, [&] {
      cutter.cut(task, examples[i], labels[i]);
      if (cutter.plan.truncated) require_truncation_allowed(settings.overflow, start.max_length);
    });
    samples += cutter.samples.size();
    use(examples[i], cutter);
  }
  if (samples == 0) fail<InputError>("the examples have no tokens");
}

// A new head can reach only numbers near 1 in the steps that it has, and a cosine no others at all.
void choose_score_scale(const std::vector<double>& scores, bool new_head, TrainingSet& set) {
  const auto [least, greatest] = std::ranges::minmax(scores);
  const auto count = static_cast<double>(scores.size());
  if (set.loss == Loss::cosine && (least < -1 || greatest > 1)) {
    set.score_offset = least;
    set.score_unit = greatest - least;
  } else if (set.loss == Loss::number && new_head) {
    set.score_offset = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
    double squares = 0;
    for (const double score : scores) squares += std::pow(score - set.score_offset, 2);
    set.score_unit = std::sqrt(squares / count);
  }
  if (least == greatest) set.score_unit = 1;
}

}  // namespace

std::size_t Sample::tokens() const {
  std::size_t count = 0;
  for (const Plan::Window& window : windows) count += window.ids.size();
  return count;
}

std::size_t Sample::outputs() const {
  std::size_t count = 0;
  for (const Plan::Window& window : windows) count += window.rows.size();
  return count;
}

TrainingSet TrainingSet::from(Task task, const Examples& examples, const StartingPoint& start,
                              const Settings& settings, ThreadPool& pool) {
  TrainingSet set{.loss = loss_for(task, examples[0], start.checkpoint.config),
                  .pairs = examples[0].texts.size() == 2};
  const bool scored = set.loss == Loss::number || set.loss == Loss::cosine;
  if (scored) choose_score_scale(scores_in(examples), start.new_head, set);
  cut_each(task, examples, start, settings, pool, [&](const Example& example, Cutter& cutter) {
    set.truncated += cutter.plan.truncated ? 1 : 0;
    for (Sample& sample : cutter.samples) {
      sample.score =
          static_cast<float>((example.score.value_or(0) - set.score_offset) / set.score_unit);
      set.samples.push_back(std::move(sample));
    }
  });
  return set;
}

std::size_t count_outputs(Task task, const Examples& examples, const StartingPoint& start,
                          const Settings& settings, ThreadPool& pool) {
  std::size_t outputs = 0;
  cut_each(task, examples, start, settings, pool, [&](const Example&, const Cutter& cutter) {
    for (const Sample& sample : cutter.samples) outputs += sample.outputs();
  });
  return outputs;
}

void hide_tokens(Sample& sample, const Tokenizer& tokenizer, std::uint64_t key) {
  Random random(key);
  Plan::Window& window = sample.windows[0];
  random.shuffle(window.rows);
  window.rows.resize(std::max<std::size_t>(1, (15 * window.rows.size() + 50) / 100));
  for (const std::size_t row : window.rows) {
    std::int32_t& id = window.ids[row];
    sample.targets.push_back(id);
    const std::uint64_t way = random.below(10);
    const auto other = static_cast<std::int32_t>(random.below(tokenizer.id_count()));
    if (way < 8) id = tokenizer.mask_id();
    if (way == 8 && !tokenizer.is_special(other)) id = other;  // A <pad> would shift the positions.
  }
}

}  // namespace mpnet

#include "train/distillation.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/random.h"
#include "base/utf8.h"
#include "io/record_source.h"
#include "text/encoding.h"
#include "train/counted.h"

namespace mpnet {
namespace {

constexpr std::size_t kOneHeldOutIn = 100;
constexpr std::size_t kMostHeldOut = 500;
constexpr std::size_t kSavedTogether = 1024;

// Each text gets one of these, so that the student learns every way that it can be called.
std::vector<std::string> prompts_of(const EmbeddingConfig& config) {
  std::set<std::string> prompts{prompt_for(config, {}, {})};
  for (const auto& named : config.prompts) prompts.insert(named.second);
  return {prompts.begin(), prompts.end()};
}

// The same for texts that differ only in their prompt, their case or the spaces at their ends.
std::string identity_of(const Example& input, const std::vector<std::string>& prompts) {
  std::string identity;
  for (const std::string_view text : input.texts) {
    std::size_t skipped = 0;
    for (const std::string& prompt : prompts) {
      if (text.starts_with(prompt)) skipped = std::max(skipped, prompt.size());
    }
    identity.append(fold_case(trimmed(text.substr(skipped)))) += '\0';
  }
  return identity;
}

}  // namespace

TaughtCorpus::TaughtCorpus(const TrainingData& data, const Teacher& teacher,
                           const StartingPoint& student, const std::filesystem::path& folder,
                           ThreadPool& pool)
    : teacher_(teacher), student_(student), texts_(folder) {
  const std::vector<std::string> prompts =
      student.embedding ? prompts_of(student.embedding->config) : std::vector<std::string>();
  for_each_training_example(Task::distill, data, pool, [&](const Example& example) {
    const auto is_blank = [](const std::string& text) { return trimmed(text).empty(); };
    if (std::ranges::all_of(example.texts, is_blank)) return;
    if (!student.embedding) return add({example.texts});
    for (const std::string& text : example.texts) {
      if (!is_blank(text)) add({{prompts[subkey(0, seen_) % prompts.size()] + text}});
    }
  });
  texts_.flush();
  if (seen_ == 0) fail<InputError>("the corpus is empty: it has no text to learn from");
  keep_unseen(prompts, pool);
}

// A text that the student also learns would flatter it, and one that is there twice its speed.
// Taking the copies out of training instead would rob it of the commonest texts.
void TaughtCorpus::keep_unseen(const std::vector<std::string>& prompts, ThreadPool& pool) {
  std::map<std::string, Example> unseen;
  for (const Example& input : held_out_) unseen.emplace(identity_of(input, prompts), input);
  for (std::size_t i = 0; i < size() && !unseen.empty(); ++i) {
    pool.check_interrupt();
    unseen.erase(identity_of(inputs(i, i + 1)[0], prompts));
  }
  held_out_.clear();
  for (auto& entry : unseen) held_out_.push_back(std::move(entry.second));
}

Examples TaughtCorpus::compared() const {
  return holds_out() ? held_out_ : inputs(0, std::min(size(), kMostHeldOut));
}

void TaughtCorpus::add(Example input) {
  if (seen_++ == 0) arity_ = input.texts.size();
  if (input.texts.size() != arity_) fail<InputError>("single texts and pairs cannot be mixed");
  const bool truncated = teacher_.measure(input).truncated;
  // They are an even sample of every hundredth. One that loses its place joins the training texts.
  if (seen_ % kOneHeldOutIn == 0) {
    if (held_out_.size() < kMostHeldOut) return held_out_.push_back(std::move(input));
    const std::size_t place = subkey(1, seen_) % (seen_ / kOneHeldOutIn);
    if (place < kMostHeldOut) std::swap(input, held_out_[place]);
  }
  truncated_ += truncated ? 1 : 0;
  for (const std::string& text : input.texts) texts_.append(text);
}

Examples TaughtCorpus::inputs(std::size_t begin, std::size_t end) const {
  Examples inputs(end - begin);
  for (std::size_t i = begin * arity_; i < end * arity_; ++i)
    inputs[i / arity_ - begin].texts.push_back(texts_.at<std::string>(i));
  return inputs;
}

void TaughtCorpus::ask_teacher(const OutputFolder& folder, const TrainingCallbacks& callbacks) {
  const TextModel& model = teacher_.base();
  Fingerprint identity;
  identity.add(fmt::format("{} {} {} {} {}", hash(), arity_, to_string(model.compute_type()),
                           model.source().value_or(ModelSource{}).revision, model.max_length()));
  File& file = outputs_.emplace(folder.teacher_outputs(identity.hexadecimal()));

  // Each group is on the disk before the next is written, so only a part of one can be unsound.
  const std::size_t row_bytes = teacher_.outputs() * sizeof(float);
  std::size_t done = std::min(size(), file.size() / row_bytes);
  if (done < size()) done -= done % kSavedTogether;
  file.truncate(done * row_bytes);
  if (done > 0 && callbacks.on_note)
    callbacks.on_note(fmt::format("the teacher has already done {} of {} texts", done, size()));
  for (; done < size(); done += kSavedTogether) {
    const Matrix outputs = teacher_.run(
        inputs(done, std::min(size(), done + kSavedTogether)), [&](const Progress& progress) {
          if (callbacks.on_progress)
            callbacks.on_progress({.texts = done + progress.texts, .total = size()});
        });
    file.write(raw_bytes(outputs.values()));
    file.sync();
  }
}

Sample TaughtCorpus::at(std::size_t index) const {
  std::vector<std::string> texts = inputs(index, index + 1)[0].texts;
  texts[0].insert(0, student_.prompt);
  Plan plan;
  plan.add_whole(encode(*student_.tokenizer,
                        arity_ == 2 ? TokenizerInput{texts[0], texts[1]} : TokenizerInput{texts[0]},
                        {.max_length = student_.max_length, .offsets = OffsetUnit::none}));
  Sample sample{.windows = std::move(plan.windows),
                .wanted = std::vector<float>(teacher_.outputs())};
  const std::span<std::byte> row = std::as_writable_bytes(std::span(sample.wanted));
  outputs_->read_at(index * row.size(), row);  // NOLINT(bugprone-unchecked-optional-access)
  return sample;
}

std::string TaughtCorpus::remark() const {
  const MPNetConfig& config = student_.checkpoint.config;
  return fmt::format(
      "a student with {} of width {} learns the teacher's {} for {}; another {} are held out",
      counted(config.num_hidden_layers, "layer"), config.hidden_size,
      student_.embedding ? "vectors" : "logits",
      counted(size(), arity_ == 2 ? "pair" : "single text"), held_out_.size());
}

}  // namespace mpnet

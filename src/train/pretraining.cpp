#include "train/pretraining.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "train/corpus.h"
#include "train/counted.h"

namespace mpnet {
namespace {

class PackedCorpus final : public Corpus {
 public:
  PackedCorpus(const StartingPoint& start, const std::filesystem::path& folder)
      : tokenizer_(start.tokenizer),
        length_(start.max_length),
        spool_(folder),
        counts_(start.checkpoint.config.vocab_size) {}

  // A text is divided only if no sequence could hold it whole.
  void add(std::string_view text) {
    const std::vector<std::int32_t> ids = tokenizer_->split(text, OffsetUnit::none, false).ids;
    if (ids.empty()) return;
    ++texts_;
    if (open_.size() + ids.size() + 1 > length_ && ids.size() + 2 <= length_) close_sequence();
    for (const std::int32_t id : ids) {
      if (open_.size() + 2 > length_) close_sequence();
      if (open_.empty()) open_.push_back(tokenizer_->spec().ids.bos);
      open_.push_back(id);
      if (id == tokenizer_->spec().ids.unknown) ++unknown_;
      if (!tokenizer_->is_special(id)) ++counts_[id];
    }
    open_.push_back(tokenizer_->spec().ids.eos);
  }

  void finish() {
    close_sequence();
    spool_.flush();
  }

  const std::vector<double>& counts() const { return counts_; }

  std::size_t size() const override { return spool_.size(); }
  std::string hash() const override { return spool_.hash(); }

  Sample at(std::size_t index) const override {
    Plan::Window window{spool_.at<std::vector<std::int32_t>>(index), {}};
    for (std::size_t row = 0; row < window.ids.size(); ++row) {
      if (!tokenizer_->is_special(window.ids[row])) window.rows.push_back(row);
    }
    return {{std::move(window)}};
  }

  std::string remark() const override {
    const double tokens = std::reduce(counts_.begin(), counts_.end());
    double entropy = 0;
    for (const double count : counts_)
      entropy += count > 0 ? count / tokens * std::log(tokens / count) : 0;
    return fmt::format(
        "{}, with {:.0f} tokens and {} unknown ones, in {} of up to {}; their frequencies alone "
        "give a loss of {:.2f}",
        counted(texts_, "text"), tokens, unknown_, counted(size(), "sequence"), length_, entropy);
  }

 private:
  void close_sequence() {
    const std::int32_t eos = tokenizer_->spec().ids.eos;
    if (!open_.empty() && open_.back() != eos) open_.push_back(eos);
    if (!std::ranges::all_of(open_, [&](std::int32_t id) { return tokenizer_->is_special(id); }))
      spool_.append(raw_bytes(std::span(open_)));
    open_.clear();
  }

  std::shared_ptr<const Tokenizer> tokenizer_;
  std::size_t length_;
  Spool spool_;
  std::vector<std::int32_t> open_;
  std::vector<double> counts_;
  std::size_t texts_ = 0;
  std::size_t unknown_ = 0;
};

}  // namespace

TrainingSet pretraining_set(const TrainingData& data, const StartingPoint& start,
                            const std::filesystem::path& folder, ThreadPool& pool) {
  start.tokenizer->mask_id();
  if (start.max_length < 3)
    fail<InputError>("a maximum length of {} leaves no room for text", start.max_length);
  const auto corpus = std::make_shared<PackedCorpus>(start, folder);
  for_each_training_example(Task::pretrain, data, pool,
                            [&](const Example& example) { corpus->add(example.texts[0]); });
  corpus->finish();
  if (corpus->size() == 0) fail<InputError>("the corpus is empty: it has no tokens to predict");
  return {.loss = Loss::classes, .corpus = corpus, .token_counts = corpus->counts()};
}

void permute_tokens(Sample& sample, const Tokenizer& tokenizer, std::uint64_t key) {
  hide_tokens(sample, tokenizer, key);
  auto& [ids, rows] = sample.windows[0];
  sample.predicted = rows;
  const std::size_t length = ids.size();
  const std::size_t count = rows.size();
  ids.resize(length + 2 * count);
  for (std::size_t t = 0; t < count; ++t) {
    const auto target = static_cast<std::int32_t>(sample.targets[t]);
    ids[length + t] = ids[length + count + t] = std::exchange(ids[rows[t]], target);
    rows[t] = length + count + t;
  }
}

void append_two_streams(std::size_t length, std::span<const std::size_t> predicted,
                        std::int32_t padding_id, TokenBatch& batch) {
  const std::size_t count = predicted.size();
  const std::size_t tokens = length - 2 * count;
  for (std::size_t row = 0; row < length; ++row) {
    const std::size_t place = row < tokens ? row : predicted[(row - tokens) % count];
    batch.places.push_back(static_cast<std::int32_t>(place));
    batch.position_ids.push_back(padding_id + 1 + batch.places.back());
  }

  // A row sees the first `known` predicted tokens themselves, and the slots of the rest.
  std::vector<std::size_t> known(length);
  for (std::size_t t = 0; t < count; ++t) {
    known[predicted[t]] = t + 1;
    known[tokens + count + t] = t;
  }
  for (const std::size_t own : known) {
    batch.visible.insert(batch.visible.end(), tokens + count, 1);
    batch.visible.insert(batch.visible.end(), count, 0);  // No one reads the queries.
    const std::span<std::uint8_t> sees = std::span(batch.visible).last(length);
    for (std::size_t t = 0; t < count; ++t) sees[t < own ? tokens + t : predicted[t]] = 0;
  }
}

}  // namespace mpnet

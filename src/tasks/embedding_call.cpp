#include "tasks/embedding_call.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <unordered_map>

#include "base/fail.h"
#include "runtime/batching.h"

namespace mpnet {
namespace {

// Texts are tokenized this many at a time, so that memory for ids does not grow with the call.
constexpr std::size_t kWindow = 8192;

// The first of a set of equal texts.
struct Original {
  std::size_t row;
  std::size_t occurrences;
};

class Run {
 public:
  Run(const EmbeddingCall& call, const Texts& texts)
      : call_(call), texts_(texts), vectors_(texts.size(), call.head.dimension()) {
    if (!call.pool_prompt && !call.prompt.empty()) {
      skip_ = call.tokenizer.encode(call.prompt, tokenize_options()).ids.size() - 1;  // Less </s>.
    }
  }

  Matrix finish() && {
    std::vector<Original> originals;
    std::vector<std::size_t> original_of(texts_.size());
    std::unordered_map<std::string_view, std::size_t> seen;
    for (std::size_t row = 0; row < texts_.size(); ++row) {
      const auto [entry, fresh] = seen.emplace(texts_[row], originals.size());
      if (fresh) originals.push_back({row, 0});
      ++originals[entry->second].occurrences;
      original_of[row] = originals[entry->second].row;
    }

    for (std::size_t first = 0; first < originals.size(); first += kWindow) {
      embed_window(
          std::span(originals).subspan(first, std::min(kWindow, originals.size() - first)));
    }
    for (std::size_t row = 0; row < texts_.size(); ++row) {
      if (original_of[row] == row) continue;
      std::copy_n(vectors_.row(original_of[row]).data(), vectors_.columns(),
                  vectors_.row(row).data());
    }
    return std::move(vectors_);
  }

 private:
  TokenizeOptions tokenize_options() const { return {call_.max_length, OffsetUnit::none}; }

  Encoding tokenize(std::size_t row) const {
    try {
      if (call_.prompt.empty()) return call_.tokenizer.encode(texts_[row], tokenize_options());
      // Alone first, so that an error counts bytes from the text's own start.
      call_.tokenizer.encode(texts_[row], tokenize_options());
      return call_.tokenizer.encode(std::string(call_.prompt).append(texts_[row]),
                                    tokenize_options());
    } catch (const InputError& error) {
      fail<InputError>("text {}: {}", row + 1, error.what());
    }
  }

  void embed_window(std::span<const Original> originals) {
    ThreadPool& pool = call_.engine.pool();
    std::vector<Encoding> encodings(originals.size());
    std::vector<std::size_t> lengths(originals.size());
    pool.for_ranges(originals.size(), 8, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        encodings[i] = tokenize(originals[i].row);
        lengths[i] = encodings[i].ids.size();
      }
    });

    const std::vector<std::size_t> cuts =
        cut_into_batches(lengths, call_.engine.token_budget(), pool.size());
    pool.for_each_task(cuts.size() - 1, [&](std::size_t b) {
      const std::size_t count = cuts[b + 1] - cuts[b];
      embed_batch(originals.subspan(cuts[b], count), std::span(encodings).subspan(cuts[b], count));
    });
  }

  void embed_batch(std::span<const Original> originals, std::span<const Encoding> encodings) {
    TokenBatch batch;
    for (const Encoding& encoding : encodings) batch.append(encoding.ids);
    const Tensor pooled = call_.head.forward(call_.encoder.forward(batch), batch.sequences, skip_);

    for (std::size_t i = 0; i < originals.size(); ++i) {
      if (!std::all_of(pooled.row(i), pooled.row(i + 1),
                       [](float x) { return std::isfinite(x); })) {
        fail<NumericError>(
            "text {}: its vector holds a NaN or an infinity, because the model's "
            "weights make the arithmetic overflow",
            originals[i].row + 1);
      }
      pooled.copy_row(i, vectors_.row(originals[i].row).data());
    }

    if (!call_.on_progress) return;
    const std::lock_guard lock(progress_mutex_);
    for (std::size_t i = 0; i < originals.size(); ++i) {
      progress_.texts += originals[i].occurrences;
      progress_.tokens += originals[i].occurrences * encodings[i].ids.size();
      progress_.truncated += encodings[i].truncated ? originals[i].occurrences : 0;
    }
    call_.on_progress(progress_);
  }

  const EmbeddingCall& call_;
  const Texts& texts_;
  Matrix vectors_;
  std::size_t skip_ = 0;
  std::mutex progress_mutex_;
  EmbedProgress progress_;
};

}  // namespace

Matrix embed_texts(const EmbeddingCall& call, const Texts& texts) {
  return Run(call, texts).finish();
}

}  // namespace mpnet

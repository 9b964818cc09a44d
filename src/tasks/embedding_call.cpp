#include "tasks/embedding_call.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <unordered_map>

#include "base/fail.h"
#include "runtime/batching.h"
#include "text/encoding.h"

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
      skip_ = encode(call.prompt).ids.size() - 1;  // Less </s>.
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
  Encoding encode(std::string_view text) const {
    return mpnet::encode(call_.model.tokenizer, {text},
                         {.max_length = call_.max_length, .offsets = OffsetUnit::none});
  }

  Encoding tokenize(std::size_t row) const {
    return naming_input("text", row, [&] {
      if (call_.prompt.empty()) return encode(texts_[row]);
      try {
        return encode(std::string(call_.prompt).append(texts_[row]));
      } catch (const InputError&) {
        encode(texts_[row]);  // Fails too, counting bytes from the text's own start.
        throw;
      }
    });
  }

  void embed_window(std::span<const Original> originals) {
    const Engine& engine = call_.model.network.engine();
    std::vector<Encoding> encodings(originals.size());
    std::vector<std::size_t> lengths(originals.size());
    engine.pool().for_ranges(originals.size(), 8, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        encodings[i] = tokenize(originals[i].row);
        lengths[i] = encodings[i].ids.size();
      }
    });

    for_each_batch(engine, lengths, [&](std::size_t begin, std::size_t end) {
      embed_batch(originals.subspan(begin, end - begin),
                  std::span(encodings).subspan(begin, end - begin));
    });
  }

  void embed_batch(std::span<const Original> originals, std::span<const Encoding> encodings) {
    TokenBatch batch;
    for (const Encoding& encoding : encodings) batch.append(encoding.ids);
    const Tensor pooled =
        call_.head.forward(call_.model.network.encoder().forward(batch), batch.sequences, skip_);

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
  Progress progress_{.total = texts_.size()};
};

}  // namespace

Matrix embed_texts(const EmbeddingCall& call, const Texts& texts) {
  return Run(call, texts).finish();
}

}  // namespace mpnet

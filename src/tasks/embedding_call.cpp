#include "tasks/embedding_call.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/fail.h"
#include "runtime/batching.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

// Texts are tokenized this many at a time, so that memory for ids does not grow with the call.
constexpr std::size_t kGroup = 8192;

// The first of a set of equal texts.
struct Original {
  std::size_t row;
  std::size_t occurrences;
};

class Run {
 public:
  /// Gets a batch, and for each of its sequences the first row that has its text.
  using Compute = FunctionRef<void(const TokenBatch&, std::span<const Original>)>;

  Run(const EmbeddingCall& call, const Engine& engine, const Texts& texts)
      : call_(call), engine_(engine), texts_(texts), original_of_(texts.size()) {
    std::unordered_map<std::string_view, std::size_t> seen(texts.size());
    for (std::size_t row = 0; row < texts.size(); ++row) {
      if (row % kGroup == 0) engine.pool().check_interrupt();
      const auto [entry, fresh] = seen.emplace(texts[row], originals_.size());
      if (fresh) originals_.push_back({row, 0});
      ++originals_[entry->second].occurrences;
      original_of_[row] = originals_[entry->second].row;
    }
  }

  void compute(Compute compute, FunctionRef<void(std::size_t from, std::size_t to)> copy) {
    for (std::size_t first = 0; first < originals_.size(); first += kGroup) {
      run_group(std::span(originals_).subspan(first, std::min(kGroup, originals_.size() - first)),
                compute);
    }
    for (std::size_t row = 0; row < texts_.size(); ++row) {
      if (original_of_[row] != row) copy(original_of_[row], row);
    }
  }

 private:
  void run_group(std::span<const Original> originals, Compute compute) {
    std::vector<Encoding> encodings(originals.size());
    std::vector<std::size_t> lengths(originals.size());
    engine_.pool().for_ranges(originals.size(), 8, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t row = originals[i].row;
        encodings[i] = naming_input("text", row, [&] { return call_.encode(texts_[row]); });
        lengths[i] = encodings[i].ids.size();
      }
    });
    for (std::size_t i = 0; i < originals.size(); ++i)
      naming_input("text", originals[i].row, [&] { call_.require_usable(encodings[i]); });

    for_each_batch(engine_, lengths, [&](std::size_t begin, std::size_t end) {
      TokenBatch batch;
      for (std::size_t i = begin; i < end; ++i) batch.append(encodings[i].ids);
      compute(batch, originals.subspan(begin, end - begin));

      if (!call_.on_progress) return;
      const std::lock_guard lock(progress_mutex_);
      for (std::size_t i = begin; i < end; ++i) {
        progress_.texts += originals[i].occurrences;
        progress_.tokens += originals[i].occurrences * lengths[i];
        progress_.truncated += encodings[i].truncated ? originals[i].occurrences : 0;
      }
      call_.on_progress(progress_);
    });
  }

  const EmbeddingCall& call_;
  const Engine& engine_;
  const Texts& texts_;
  std::vector<Original> originals_;
  std::vector<std::size_t> original_of_;
  std::mutex progress_mutex_;
  Progress progress_{.total = texts_.size()};
};

Encoding encode_alone(const EmbeddingCall& call, std::string_view text) {
  return encode(call.model.tokenizer, {text},
                {.max_length = call.max_length,
                 .truncate_left = call.truncate_left,
                 .add_special_tokens = call.add_special_tokens,
                 .offsets = OffsetUnit::none});
}

}  // namespace

Encoding EmbeddingCall::encode(std::string_view text) const {
  if (prompt.empty()) return encode_alone(*this, text);
  try {
    return encode_alone(*this, std::string(prompt).append(text));
  } catch (const InputError&) {
    encode_alone(*this, text);  // Fails too, counting bytes from the text's own start.
    throw;
  }
}

void EmbeddingCall::require_usable(const Encoding& encoding) const {
  if (encoding.ids.empty()) fail<InputError>("it has no tokens");
  if (encoding.truncated) require_truncation_allowed(overflow, max_length);
}

Matrix embed_texts(const EmbeddingCall& call, const Texts& texts) {
  const Network& network = call.model.network;
  const std::size_t skip =  // The prompt's tokens, less </s>.
      call.pool_prompt || call.prompt.empty() ? 0 : call.encode("").first.end;
  Matrix vectors(texts.size(), call.ending.dimension);
  const auto compute = [&](const TokenBatch& batch, std::span<const Original> originals) {
    const Tensor pooled =
        call.head.forward(network.encoder().forward(batch), batch.sequences, skip, call.ending);
    for (std::size_t i = 0; i < originals.size(); ++i) {
      if (!pooled.slice(i, 1).all_finite()) {
        fail<NumericError>("text {}: its vector holds a NaN or an infinity, because {}",
                           originals[i].row + 1, network.engine().cause_of_overflow());
      }
      pooled.copy_row(i, vectors.row(originals[i].row).data());
    }
  };
  Run(call, network.engine(), texts).compute(compute, [&](std::size_t from, std::size_t to) {
    std::ranges::copy(vectors.row(from), vectors.row(to).begin());
  });
  return vectors;
}

std::vector<Matrix> embed_tokens(const EmbeddingCall& call, const Network& network,
                                 const Texts& texts) {
  std::vector<Matrix> results(texts.size());
  const auto compute = [&](const TokenBatch& batch, std::span<const Original> originals) {
    const Tensor tokens = network.to_host(network.encoder().forward(batch));
    for (std::size_t i = 0; i < originals.size(); ++i) {
      Matrix& own = results[originals[i].row] = Matrix(batch.sequences.length(i), tokens.columns());
      std::copy_n(tokens.row(batch.sequences.first_row(i)), own.values().size(),
                  own.values().begin());
    }
  };
  Run(call, network.engine(), texts).compute(compute, [&](std::size_t from, std::size_t to) {
    results[to] = results[from];
  });
  return results;
}

}  // namespace mpnet

#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpnet/tables.h"
#include "mpnet/tasks.h"
#include "mpnet/text_embedding.h"

namespace mpnet {

struct SearchHit {
  std::size_t index = 0;  ///< The record's, from 0.
  float score = 0;
  std::optional<Offsets> characters{};  ///< If the vectors are chunks', this one's place.

  // Only with the records' file.
  std::string id{};    ///< As JSON, or empty.
  std::string text{};  ///< The record's or the chunk's.
};

struct SearchOptions {
  std::size_t top_k = 10;
  EmbedOptions embedding{.role = TextRole::query};

  /// The file that was embedded. Options that are left unset are those that it was read with.
  std::optional<std::filesystem::path> records{};
  ReadOptions reading{};

  /// Scores the closest `candidates` again, or `top_k` if that is more. It needs the records.
  const TextClassifier* reranker = nullptr;
  std::size_t candidates = 50;
};

/// Exact search over a memory-mapped .npy file. Any number of threads may call it.
class VectorIndex {
 public:
  /// Loads the model that `embed_file` recorded, and throws InputError if `model` or the settings
  /// conflict with that. Vectors from elsewhere need `model`.
  explicit VectorIndex(const std::filesystem::path& vectors,
                       const std::optional<std::string>& model = {}, const Settings& settings = {});

  /// Each query's hits, the best first. Throws InputError if the records are not those embedded.
  std::vector<std::vector<SearchHit>> search(const Texts& queries,
                                             const SearchOptions& options = {}) const;

  const TextEmbedding& model() const;
  MatrixView vectors() const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

}  // namespace mpnet

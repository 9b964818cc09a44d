#pragma once

#include <future>
#include <optional>
#include <string>

namespace mpnet {

/// Enough to load the same model again, and to tell it from any other.
struct ModelSource {
  std::string name;      ///< A full hub id, or a folder's absolute path.
  std::string revision;  ///< The commit, or a hash of the folder's files that were read.

  bool operator==(const ModelSource&) const = default;
};

using LazySource = std::shared_future<ModelSource>;

/// The base of every class that loads a model.
class Sourced {
 public:
  /// Unset for a model that was made in memory. For a folder, the first call reads the weights.
  std::optional<ModelSource> source() const {
    return source_.valid() ? std::optional(LazySource(source_).get()) : std::nullopt;
  }

 protected:
  LazySource source_;
};

}  // namespace mpnet

#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "mpnet/settings.h"
#include "mpnet/source.h"
#include "mpnet/transport.h"

namespace mpnet {

/// The files of a model, in a folder or on the hub. Names are relative to its root.
class ModelFiles {
 public:
  virtual ~ModelFiles() = default;

  /// Downloads the file if need be. Nothing means that the model certainly has no such file; if
  /// only the hub could tell and it is out of reach, this throws hub::Unreachable.
  std::optional<std::filesystem::path> find(const std::string& name);

  /// Throws ModelError if the model has no such file.
  std::filesystem::path require(const std::string& name);

  /// Whether the file is in `folder()` already.
  bool holds(const std::string& name) const;

  /// The names of the files that were asked for and found.
  const std::set<std::string>& found() const { return found_; }

  /// The folder or the hub id, for messages.
  virtual std::string name() const = 0;
  virtual std::filesystem::path folder() const = 0;

  /// What identifies the files that were found so far.
  virtual LazySource source() const = 0;

  /// Makes these files the ones that the revision's name stands for from now on.
  virtual void keep() {}

 private:
  /// For a file that is in `folder()`: whether to fetch it again.
  virtual bool is_damaged(const std::string& /*name*/) const { return false; }

  /// Puts a file into `folder()`, or says that there is none.
  virtual bool fetch(const std::string& name) = 0;

  std::set<std::string> found_;
};

enum class Freshness {
  cached,  ///< A revision in the cache is used with no request.
  newest,  ///< The hub's commit, with the cached files verified. The cache follows on `keep()`.
};

/// Opens a folder or a hub id.
std::unique_ptr<ModelFiles> open_model(std::string_view model, const Settings& settings,
                                       Freshness freshness = Freshness::cached);

}  // namespace mpnet

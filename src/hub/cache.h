#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/function_ref.h"
#include "hub/client.h"

namespace mpnet::hub {

/// One repository in huggingface_hub's cache, which it and we may fill at the same time:
///
///     models--org--name/refs/<revision>            the commit
///                      /blobs/<etag>               the contents
///                      /snapshots/<commit>/<file>  a link to the blob
///                      /.no_exist/<commit>/<file>  the hub has no such file
///     .locks/models--org--name/<etag>.lock
class Cache {
 public:
  Cache(const std::filesystem::path& root, const std::string& repository);

  std::optional<std::string> commit_of(const std::string& revision) const;
  void set_commit(const std::string& revision, const std::string& commit) const;

  std::filesystem::path snapshot(const std::string& commit) const;

  bool known_absent(const std::string& commit, const std::string& name) const;
  void mark_absent(const std::string& commit, const std::string& name) const;

  /// Whether a file of the snapshot lacks the checksum that its blob is named by. It reads it all.
  bool is_damaged(const std::string& commit, const std::string& name) const;

  /// Puts the file into its snapshot. Unless a sound blob is there already, `complete` is called
  /// with the lock held, and must leave the whole, verified contents at the path that it is given.
  /// `wait` is called for as long as another process holds the lock.
  void store(const RemoteFile& file, FunctionRef<void()> wait,
             FunctionRef<void(const std::filesystem::path&)> complete) const;

 private:
  void writing(FunctionRef<void()> action) const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace mpnet::hub

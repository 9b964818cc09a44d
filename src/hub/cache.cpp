#include "hub/cache.h"

#include <fstream>

#include "base/fail.h"
#include "hub/checksum.h"
#include "io/file.h"

namespace mpnet::hub {
namespace {

namespace fs = std::filesystem;

const fs::path& with_parents(const fs::path& path) {
  make_folder(path.parent_path());
  return path;
}

File lock(const fs::path& path, FunctionRef<void()> wait) {
  File file(with_parents(path), "abe");
  while (!file.try_lock()) wait();
  return file;
}

}  // namespace

Cache::Cache(const fs::path& root, const std::string& repository) {
  std::string name = "models--" + repository;
  name.replace(name.find('/'), 1, "--");
  folder_ = fs::absolute(root) / name;
  locks_ = fs::absolute(root) / ".locks" / name;
}

void Cache::writing(FunctionRef<void()> action) const {
  try {
    on_disk(action);
  } catch (const FileError& error) {
    fail<FileError>("{}; that is in the cache of models, and --cache-dir or HF_HOME names another",
                    error.what());
  }
}

std::optional<std::string> Cache::commit_of(const std::string& revision) const {
  if (is_commit(revision)) return revision;
  std::string commit;
  std::ifstream(folder_ / "refs" / revision) >> commit;
  return is_commit(commit) ? std::optional(commit) : std::nullopt;
}

void Cache::set_commit(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) == commit) return;
  writing([&] {
    replace_file(
        with_parents(folder_ / "refs" / revision), [&](File& file) { file.write(commit); },
        Links::replace);
  });
}

fs::path Cache::snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

bool Cache::known_absent(const std::string& commit, const std::string& name) const {
  return fs::is_regular_file(folder_ / ".no_exist" / commit / name);
}

// Only a saving of requests, so a cache that cannot be written is no failure.
void Cache::mark_absent(const std::string& commit, const std::string& name) const {
  const fs::path marker = folder_ / ".no_exist" / commit / name;
  std::error_code ignored;
  fs::create_directories(marker.parent_path(), ignored);
  std::ofstream(marker).close();
}

bool Cache::is_damaged(const std::string& commit, const std::string& name) const {
  const fs::path link = snapshot(commit) / name;
  return fs::is_symlink(link) && !matches_etag(link, fs::read_symlink(link).filename().native());
}

void Cache::store(const RemoteFile& file, FunctionRef<void()> wait,
                  FunctionRef<void(const fs::path&)> complete) const {
  writing([&] {
    const File held = lock(locks_ / (file.etag + ".lock"), wait);
    const fs::path link = snapshot(file.commit) / file.name;
    // Another process may have got the lock first.
    if (fs::exists(link) && !is_damaged(file.commit, file.name)) return;

    const fs::path blob = folder_ / "blobs" / file.etag;
    if (!fs::exists(blob) || !matches_etag(blob, file.etag)) {
      const fs::path partial = fs::path(blob) += ".incomplete";
      complete(with_parents(partial));
      fs::rename(partial, blob);
    }

    fs::remove(with_parents(link));  // It may dangle.
    std::error_code no_links;
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link, no_links);
    // On a file system without links, huggingface_hub too keeps the contents in the snapshot.
    if (no_links && !fs::exists(link)) fs::rename(blob, link);
  });
}

}  // namespace mpnet::hub

#include "hub/model_files.h"

#include <algorithm>
#include <cctype>

#include "base/fail.h"
#include "hub/cache.h"
#include "hub/client.h"
#include "io/file.h"
#include "io/fingerprint.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

// The system would read a name only up to a NUL, and so take "..\0x" for "..".
bool stays_inside(const fs::path& path) {
  return !path.empty() && path.is_relative() && !path.native().contains('\0') &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

// "name" or "owner/name", by the hub's rules.
bool is_hub_id(std::string_view model) {
  const auto allowed = [](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const auto contains = [&](std::string_view part) { return model.contains(part); };
  return !model.empty() && std::all_of(model.begin(), model.end(), allowed) &&
         std::count(model.begin(), model.end(), '/') <= 1 && !model.starts_with('.') &&
         !model.starts_with('/') && !model.ends_with('/') && !contains("..") && !contains("--");
}

std::string full_hub_id(std::string_view model) {
  if (model == "mpnet-base") return "microsoft/mpnet-base";
  const bool bare = !model.contains('/');
  return fmt::format("{}{}", bare ? "sentence-transformers/" : "", model);
}

class FolderFiles final : public ModelFiles {
 public:
  explicit FolderFiles(fs::path folder) : folder_(std::move(folder)) {}

  std::string name() const override { return folder_.string(); }
  fs::path folder() const override { return folder_; }

  // Weights take a while to hash, so they wait until someone asks. Their mapping outlasts renaming.
  LazySource source() const override {
    constexpr std::size_t kLargestAtOnce = 1 << 20;
    Fingerprint small;
    std::vector<std::shared_ptr<MappedFile>> large;
    for (const std::string& name : found()) {
      const auto file = std::make_shared<MappedFile>(folder_ / name);
      small.add(name);
      const bool weights = file->text().size() > kLargestAtOnce && !name.ends_with(".json");
      weights ? large.push_back(file) : small.add(file->text());
    }
    const auto finish = [name = on_disk([&] { return fs::canonical(folder_); }), large,
                         start = small.hexadecimal()] {
      Fingerprint all;
      all.add(start);
      for (const auto& file : large) all.add(*file);
      return ModelSource{name, all.hexadecimal()};
    };
    return std::async(std::launch::deferred, finish);
  }

 private:
  // A copied snapshot has links that lead nowhere. Taking them as absent would change the settings.
  bool fetch(const std::string& name) override {
    if (!fs::is_symlink(folder_ / name)) return false;
    fail<ModelError>("{} is a link to a file that is missing", (folder_ / name).string());
  }

  fs::path folder_;
};

class HubFiles final : public ModelFiles {
 public:
  HubFiles(const std::string& id, const Settings& settings, Freshness freshness)
      : id_(id),
        revision_(settings.revision),
        client_(hub::Options(settings), id),
        cache_(client_.options().cache, id),
        refresh_(freshness == Freshness::newest && !client_.options().offline) {
    if (!stays_inside(revision_)) fail<InputError>("'{}' is not a revision", revision_);
    auto cached = cache_.commit_of(revision_);
    std::error_code unreadable;
    if (cached && !fs::exists(cache_.snapshot(*cached), unreadable)) cached.reset();
    commit_ = cached && (!refresh_ || hub::is_commit(revision_))
                  ? *cached
                  : ask_for_commit(cached.has_value());
    if (!cached) cache_.set_commit(revision_, commit_);
  }

  std::string name() const override { return id_; }
  fs::path folder() const override { return cache_.snapshot(commit_); }
  LazySource source() const override {
    return std::async(std::launch::deferred,
                      [source = ModelSource{id_, commit_}] { return source; });
  }
  void keep() override { cache_.set_commit(revision_, commit_); }

 private:
  std::string ask_for_commit(bool cached) {
    try {
      for (const char* name : {"config.json", "modules.json"}) {
        const auto answer = client_.describe(revision_, name);
        if (const auto* file = std::get_if<hub::RemoteFile>(&answer)) return file->commit;
      }
    } catch (const hub::Unreachable& error) {
      if (cached) throw;
      fail<hub::Unreachable>(
          "{} at revision '{}' is neither a folder nor in the cache ({}), and {}", id_, revision_,
          client_.options().cache.string(), error.what());
    }
    fail<HubError>("unknown model {}: the hub has no config.json for it at revision '{}'", id_,
                   revision_);
  }

  bool is_damaged(const std::string& name) const override {
    return refresh_ && !found().contains(name) && cache_.is_damaged(commit_, name);
  }

  bool fetch(const std::string& name) override {
    // An absence that the hub did not confirm is noted under a name that Python's libraries ignore.
    const std::string doubtful = name + ".unconfirmed";
    if (cache_.known_absent(commit_, name) || (!refresh_ && cache_.known_absent(commit_, doubtful)))
      return false;

    const auto answer = describe(name);
    if (const auto* file = std::get_if<hub::RemoteFile>(&answer)) {
      bool reported = false;
      const auto wait = [&] {
        if (!std::exchange(reported, true))
          client_.options().report_delay(name,
                                         "waiting for another process that is downloading it");
        client_.options().pause(std::chrono::milliseconds(50));
      };
      cache_.store(*file, wait, [&](const fs::path& partial) { client_.download(*file, partial); });
      return true;
    }
    const std::optional<bool> listed =
        std::get<hub::Absent>(answer).certain ? false : client_.lists(commit_, name);
    if (listed == true)
      fail<HubError>("the hub lists {} in {} but answered HTTP 404 for it; try again", name, id_);
    // To go on without it would change the vectors.
    if (!listed && name == "modules.json" &&
        std::holds_alternative<hub::RemoteFile>(describe("1_Pooling/config.json"))) {
      fail<HubError>("{} has a Pooling module, but the hub answered HTTP 404 for its {}; try again",
                     id_, name);
    }
    cache_.mark_absent(commit_, listed.has_value() ? name : doubtful);
    return false;
  }

  std::variant<hub::RemoteFile, hub::Absent> describe(const std::string& name) {
    try {
      return client_.describe(commit_, name);
    } catch (const hub::Unreachable& error) {
      fail<hub::Unreachable>(
          "the cached copy of {} lacks {}, and {}; run 'mpnet download' with a network, or, if "
          "the model has no such file, give {} as the model",
          id_, name, error.what(), folder().string());
    }
  }

  std::string id_;
  std::string revision_;
  hub::Client client_;
  hub::Cache cache_;
  bool refresh_;
  std::string commit_;
};

}  // namespace

std::optional<fs::path> ModelFiles::find(const std::string& name) {
  if (!stays_inside(name))
    fail<ModelError>("{} names {:?}, which is outside its folder", this->name(), name);
  const fs::path relative = fs::path(name).lexically_normal();
  fs::path path = folder() / relative;
  const bool found =
      on_disk([&] { return (fs::exists(path) && !is_damaged(relative)) || fetch(relative); });
  if (!found) return std::nullopt;
  found_.insert(relative);
  return path;
}

bool ModelFiles::holds(const std::string& name) const {
  std::error_code unreadable;
  return stays_inside(name) && fs::exists(folder() / name, unreadable);
}

fs::path ModelFiles::require(const std::string& name) {
  if (const auto path = find(name)) return *path;
  fail<ModelError>("{} has no {}", this->name(), name);
}

std::unique_ptr<ModelFiles> open_model(std::string_view model, const Settings& settings,
                                       Freshness freshness) {
  std::error_code unreadable;
  const fs::file_status status = fs::status(model, unreadable);
  if (fs::is_directory(status)) return std::make_unique<FolderFiles>(model);
  if (fs::exists(status))
    fail<ModelError>("{} is a file, but a model is a folder or a hub id", model);
  if (!is_hub_id(model))
    fail<ModelError>("unknown model '{}': it is neither a folder nor a hub id", model);
  return std::make_unique<HubFiles>(full_hub_id(model), settings, freshness);
}

}  // namespace mpnet

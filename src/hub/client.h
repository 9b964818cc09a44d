#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "base/function_ref.h"
#include "hub/options.h"

namespace mpnet::hub {

struct RemoteFile {
  std::string name;
  std::string commit;
  std::string etag;  ///< Safe as a file name.
  std::uint64_t size = 0;
};

/// Mirrors and proxies answer 404 for reasons of their own, so a bare one proves nothing.
struct Absent {
  bool certain = false;
};

bool is_commit(std::string_view revision);

/// Asks the hub about one repository's files and fetches them, retrying what may pass. Throws
/// Unreachable if there is no hub to be had, and HubError for any other failure.
class Client {
 public:
  Client(Options options, std::string repository);

  const Options& options() const { return options_; }

  std::variant<RemoteFile, Absent> describe(const std::string& revision, const std::string& name);

  /// Whether the commit's list of files has this one, if the hub gives such a list.
  std::optional<bool> lists(const std::string& commit, const std::string& name);

  /// Completes `partial`, which may hold the file's start already, and verifies it.
  void download(const RemoteFile& file, const std::filesystem::path& partial);

 private:
  std::string url_of(const std::string& revision, const std::string& name) const;
  Response send(Request request, const BodySink& sink);
  Response with_retries(const std::string& name, FunctionRef<Response()> attempt);
  Response fetch_rest(const RemoteFile& file, const std::filesystem::path& partial);
  [[noreturn]] void fail_with_status(const Response& response, const std::string& name) const;
  [[noreturn]] void fail_for(const Response& response, const std::string& name) const;

  Options options_;
  std::string repository_;
  bool reached_ = false;
};

}  // namespace mpnet::hub

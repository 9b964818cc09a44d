#include "hub/client.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/fail.h"
#include "hub/checksum.h"
#include "io/file.h"
#include "io/json.h"

namespace mpnet::hub {
namespace {

namespace fs = std::filesystem;
using std::chrono::seconds;

constexpr int kRetries = 5;
constexpr int kMostRedirects = 10;
constexpr seconds kLongestWait{300};  // The length of the hub's rate-limit window.

bool is_unreserved(unsigned char c) {
  return (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.' || c == '~';
}

std::string percent_encode(std::string_view text, bool keep_slashes) {
  std::string encoded;
  for (const char c : text) {
    const bool keep = is_unreserved(c) || (keep_slashes && c == '/');
    encoded += keep ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

// The scheme, host and port.
std::string origin_of(const std::string& url) {
  return url.substr(0, url.find_first_of("/?#", url.find("://") + 3));
}

std::string follow(const std::string& url, const std::string& location) {
  if (location.starts_with("http://") || location.starts_with("https://")) return location;
  if (location.starts_with("//")) return url.substr(0, url.find(':') + 1) + location;
  if (location.starts_with('/')) return origin_of(url) + location;
  return url.substr(0, url.rfind('/', url.find('?')) + 1) + location;
}

bool is_success(const Response& response) { return response.status / 100 == 2; }

bool is_redirect(const Response& response) {
  return response.status / 100 == 3 && !response.header("location").empty();
}

bool may_pass(const Response& response) {
  const auto statuses = {408, 429, 500, 502, 503, 504};
  return std::find(statuses.begin(), statuses.end(), response.status) != statuses.end();
}

std::optional<seconds> requested_wait(const Response& response) {
  std::string text = response.header("retry-after");
  const std::string limit = response.header("ratelimit");
  if (const std::size_t at = limit.find("t="); response.status == 429 && at != std::string::npos) {
    text = limit.substr(at + 2);
  }
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) == 0) return std::nullopt;
  return std::min(seconds(std::strtol(text.c_str(), nullptr, 10)), kLongestWait) + seconds(1);
}

std::string etag_of(const Response& response) {
  std::string etag = response.header("x-linked-etag");
  if (etag.empty()) etag = response.header("etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  const bool safe = std::all_of(etag.begin(), etag.end(), is_unreserved) && !etag.starts_with('.');
  return safe ? etag : "";
}

std::uint64_t size_on_disk(const fs::path& path) {
  return fs::exists(path) ? fs::file_size(path) : 0;
}

}  // namespace

bool is_commit(std::string_view revision) {
  return revision.size() == 40 && is_hexadecimal(revision);
}

Client::Client(Options options, std::string repository)
    : options_(std::move(options)), repository_(std::move(repository)) {}

std::string Client::url_of(const std::string& revision, const std::string& name) const {
  return fmt::format("{}/{}/resolve/{}/{}", options_.endpoint, repository_,
                     percent_encode(revision, false), percent_encode(name, true));
}

// Follows redirects, with the token only while they stay on the hub. A HEAD stops at the response
// that describes the file, which for a large one is a redirect to other storage.
Response Client::send(Request request, const BodySink& sink) {
  if (options_.offline) throw Unreachable("offline mode is on");
  const std::string token = options_.token();
  request.headers["accept-encoding"] = "identity";
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    request.headers.erase("authorization");
    if (!token.empty() && origin_of(request.url) == origin_of(options_.endpoint)) {
      request.headers["authorization"] = "Bearer " + token;
    }
    Response response = options_.transport->send(request, sink);
    reached_ = true;
    const bool described =
        request.method == Request::Method::head && !response.header("x-linked-size").empty();
    if (!is_redirect(response) || described) return response;
    request.url = follow(request.url, response.header("location"));
  }
  fail<HubError>("the hub redirects a request for {} without end", repository_);
}

Response Client::with_retries(const std::string& name, FunctionRef<Response()> attempt) {
  for (int retry = 0;; ++retry) {
    seconds wait(std::min(1 << retry, 8));
    std::string cause;
    try {
      Response response = attempt();
      if (!may_pass(response) || retry == kRetries) return response;
      wait = requested_wait(response).value_or(wait);
      cause = fmt::format("the hub answered HTTP {}", response.status);
    } catch (const ConnectionLost& error) {
      // Someone with no network at all should hear so at once.
      if (!reached_ && dynamic_cast<const Unreachable*>(&error) != nullptr) {
        if (options_.offline) throw;
        fail<Unreachable>("{} cannot be reached: {}", origin_of(options_.endpoint), error.what());
      }
      if (retry == kRetries)
        fail<HubError>("cannot download {} of {}: {}", name, repository_, error.what());
      cause = error.what();
    }
    options_.report_delay(name, fmt::format("{}; trying again in {} s", cause, wait.count()));
    options_.pause(wait);
  }
}

void Client::fail_with_status(const Response& response, const std::string& name) const {
  fail<HubError>("cannot download {} of {}: the hub answered HTTP {}", name, repository_,
                 response.status);
}

void Client::fail_for(const Response& response, const std::string& name) const {
  const std::string code = response.header("x-error-code");
  if (code == "GatedRepo") {
    fail<HubError>("{} is gated: accept its terms on the hub, and set HF_TOKEN", repository_);
  }
  if (code == "RepoNotFound" || response.status == 401 || response.status == 403) {
    fail<HubError>(
        "unknown model {}: it is not a folder, and the hub does not offer it (HTTP {}); "
        "check the name, or set HF_TOKEN if it is private",
        repository_, response.status);
  }
  fail_with_status(response, name);
}

std::variant<RemoteFile, Absent> Client::describe(const std::string& revision,
                                                  const std::string& name) {
  const Response response = with_retries(name, [&] {
    return send({Request::Method::head, url_of(revision, name), {}, options_.metadata_timeout},
                [](const Response&, std::string_view) {});
  });
  const std::string code = response.header("x-error-code");
  if (code == "RevisionNotFound") fail<HubError>("{} has no revision '{}'", repository_, revision);
  if (response.status == 404 && code != "RepoNotFound") return Absent{code == "EntryNotFound"};
  if (!is_success(response) && !is_redirect(response)) fail_for(response, name);

  std::string size = response.header("x-linked-size");
  if (size.empty()) size = response.header("content-length");
  RemoteFile file{name, is_commit(revision) ? revision : response.header("x-repo-commit"),
                  etag_of(response), std::strtoull(size.c_str(), nullptr, 10)};
  if (!is_commit(file.commit) || file.etag.empty() || size.empty()) {
    fail<HubError>("{} does not answer like a model hub: it gave no commit, ETag or size for {}",
                   origin_of(options_.endpoint), name);
  }
  return file;
}

std::optional<bool> Client::lists(const std::string& commit, const std::string& name) {
  constexpr std::size_t kLongestList = 16 << 20;
  const std::string url =
      fmt::format("{}/api/models/{}/revision/{}", options_.endpoint, repository_, commit);
  std::string body;
  // A list that fails to arrive must not pass for a mirror that has none.
  const Response response = with_retries("the list of files", [&] {
    body.clear();
    return send({Request::Method::get, url, {}, options_.metadata_timeout},
                [&](const Response& source, std::string_view bytes) {
                  if (is_success(source) && body.size() < kLongestList) body += bytes;
                });
  });
  if (may_pass(response)) fail_with_status(response, "the list of files");
  try {
    const std::vector<Json> files = Json::parse(body, url)["siblings"].items();
    if (files.empty()) return std::nullopt;
    return std::any_of(files.begin(), files.end(), [&](const Json& file) {
      return file["rfilename"].as<std::string>() == name;
    });
  } catch (const ModelError&) {
    return std::nullopt;
  }
}

Response Client::fetch_rest(const RemoteFile& file, const fs::path& partial) {
  std::uint64_t received = size_on_disk(partial);
  Request request{
      Request::Method::get, url_of(file.commit, file.name), {}, options_.download_timeout};
  if (received > 0) request.headers["range"] = fmt::format("bytes={}-", received);

  std::optional<File> output;
  Response response = send(request, [&](const Response& source, std::string_view bytes) {
    if (!is_success(source)) return;
    if (!output) {
      if (source.status != 206) received = 0;  // The server ignored the range.
      output.emplace(partial, received > 0 ? "abe" : "wbe");
    }
    received += bytes.size();
    if (received > file.size) throw ConnectionLost("more bytes arrived than the hub announced");
    output->write(bytes);
    if (options_.on_download) options_.on_download({file.name, received, file.size});
  });
  if (output) output->sync();
  if (is_success(response) && received < file.size)
    throw ConnectionLost("the transfer was cut off");
  return response;
}

void Client::download(const RemoteFile& file, const fs::path& partial) {
  // A mismatch may come from what an earlier run left, so the file gets one fresh start.
  for (int start = 0; start < 2; ++start) {
    File(partial, "abe").flush();
    // A transfer that gets further than before starts its retries afresh.
    while (size_on_disk(partial) < file.size) {
      const std::uint64_t before = size_on_disk(partial);
      const Response response = with_retries(file.name, [&] {
        try {
          return fetch_rest(file, partial);
        } catch (const ConnectionLost&) {
          if (size_on_disk(partial) > before) return Response{.status = 206, .headers = {}};
          throw;
        }
      });
      if (!is_success(response)) fail_with_status(response, file.name);
    }
    if (size_on_disk(partial) == file.size && matches_etag(partial, file.etag)) return;
    fs::remove(partial);
  }
  fail<HubError>("{} of {} arrived damaged twice: its checksum is not the hub's", file.name,
                 repository_);
}

}  // namespace mpnet::hub

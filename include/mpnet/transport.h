#pragma once

// How the hub is reached. The library has a transport on libcurl, and `Settings` takes any other.

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "mpnet/error.h"

namespace mpnet::hub {

/// Names are in lower case.
using Headers = std::map<std::string, std::string, std::less<>>;

struct Request {
  enum class Method { head, get };

  Method method = Method::get;
  std::string url;
  Headers headers;
  std::chrono::seconds timeout{};  ///< For connecting, and for any silence after that.
};

struct Response {
  int status = 0;
  Headers headers;

  /// Empty if there is none.
  std::string header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

/// An exchange broke off, so another attempt may succeed.
class ConnectionLost : public HubError {
 public:
  using HubError::HubError;
};

/// No connection could be made.
class Unreachable : public ConnectionLost {
 public:
  using ConnectionLost::ConnectionLost;
};

using BodySink = std::function<void(const Response& response, std::string_view bytes)>;

/// One HTTP exchange at a time. It follows no redirect, so that the client decides who sees a
/// token.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual Response send(const Request& request, const BodySink& sink) = 0;
};

}  // namespace mpnet::hub

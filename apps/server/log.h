#pragma once

#include <mutex>
#include <string_view>

#include "results/results.h"

namespace mpnet::server {

/// Lines on standard error, from any thread. Nothing that a client wrote may be passed to it.
class Log {
 public:
  explicit Log(bool json) : json_(json) {}

  /// A line that would have to wait for its reader is dropped, and the next one says so.
  void write(std::string_view message, JsonObject fields = JsonObject::object());

 private:
  bool json_;
  std::mutex mutex_;
  std::size_t dropped_ = 0;
};

}  // namespace mpnet::server

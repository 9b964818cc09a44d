#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "mpnet/settings.h"
#include "mpnet/transport.h"

namespace mpnet::hub {

/// The settings, completed from the environment as huggingface_hub does it.
struct Options {
  explicit Options(const Settings& settings);

  /// Read only when a request is made. Empty if there is none.
  std::string token() const;

  void report_delay(std::string_view file, std::string_view cause) const {
    if (on_download) on_download({.file = file, .delay = cause});
  }

  /// Sleeps, unless it is interrupted.
  void pause(std::chrono::milliseconds time) const;

  std::string endpoint;
  std::filesystem::path cache;
  bool offline;
  std::chrono::seconds metadata_timeout;
  std::chrono::seconds download_timeout;
  std::optional<std::string> given_token;
  std::function<void(const DownloadProgress&)> on_download;
  std::function<void()> check_interrupt;
  std::shared_ptr<Transport> transport;
};

}  // namespace mpnet::hub

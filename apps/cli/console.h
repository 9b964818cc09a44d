#pragma once

#include <mpnet/settings.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace mpnet::cli {

bool output_is_terminal();

/// Writes to standard output, and throws FileError if that fails.
void print(std::string_view text);
void flush_output();

/// A line on standard error, in place of any progress bar.
void note(std::string_view message);

/// Control characters become spaces, so that a user's text stays one line and drives no terminal.
std::string printable(std::string_view text);

/// A bar on standard error, if the work lasts long enough to want one. A log gets a line a minute.
class ProgressBar {
 public:
  /// Amounts are shown in multiples of `unit_size`, called `unit`.
  ProgressBar(std::string label, std::string unit, double unit_size = 1);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// The first call sets the point from which the rate is measured. An unknown total is 0.
  void update(std::uint64_t done, std::uint64_t total, std::string_view detail = {});

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::string unit_;
  double unit_size_;
  std::optional<std::uint64_t> done_at_start_;
  Clock::time_point start_;
  Clock::time_point last_drawn_;
};

/// A callback for Settings::on_download.
std::function<void(const DownloadProgress&)> download_reporter();

}  // namespace mpnet::cli

#include "console.h"

#include <fmt/format.h>
#include <mpnet/error.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>

namespace mpnet::cli {
namespace {

bool bar_showing = false;

// A reader of the notes that has gone away is no reason to end the work.
void tell(const std::string& text) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const timespec at_once{};
  if (std::fputs(text.c_str(), stderr) == EOF) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void erase_bar() {
  if (bar_showing) tell("\r\x1b[K");
  bar_showing = false;
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void check_output(bool written) {
  if (!written)
    throw FileError("cannot write standard output: " + std::generic_category().message(errno));
}

}  // namespace

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

void print(std::string_view text) {
  erase_bar();
  check_output(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void flush_output() { check_output(std::fflush(stdout) == 0); }

void note(std::string_view message) {
  erase_bar();
  tell(fmt::format("mpnet: {}\n", printable(message)));
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::replace_if(
      result.begin(), result.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return result;
}

ProgressBar::ProgressBar(std::string label, std::string unit, double unit_size)
    : label_(std::move(label)), unit_(std::move(unit)), unit_size_(unit_size) {}

ProgressBar::~ProgressBar() { erase_bar(); }

void ProgressBar::update(std::uint64_t done, std::uint64_t total, std::string_view detail) {
  constexpr std::size_t kCells = 20;
  static const bool redraws = isatty(STDERR_FILENO) != 0;
  const std::chrono::milliseconds interval(redraws ? 200 : 60'000);
  const Clock::time_point now = Clock::now();
  if (!done_at_start_ || done < *done_at_start_) {
    done_at_start_ = done;
    start_ = last_drawn_ = now;
  }
  if (now - last_drawn_ < interval || done == *done_at_start_) return;
  last_drawn_ = now;

  const auto units = [&](std::uint64_t amount) { return static_cast<double>(amount) / unit_size_; };
  const double rate =
      units(done - *done_at_start_) / std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("{} {:.0f} {}, {:.1f}/s", label_, units(done), unit_, rate);
  if (done <= total) {
    const auto left = static_cast<std::uint64_t>(units(total - done) / rate);
    line = fmt::format("{} [{:<{}}] {:.0f}/{:.0f} {}, {:.1f}/s, {}:{:02}:{:02} left", label_,
                       std::string(kCells * done / total, '#'), kCells, units(done), units(total),
                       unit_, rate, left / 3600, left / 60 % 60, left % 60);
  }
  line += detail;
  if (!redraws) return note(line);
  tell(fmt::format("\r{}\x1b[K", line.substr(0, terminal_width() - 1)));
  bar_showing = true;
}

std::function<void(const DownloadProgress&)> download_reporter() {
  static constexpr double kMegabyte = 1e6;
  return [bar = std::make_shared<std::optional<ProgressBar>>()](const DownloadProgress& progress) {
    if (!progress.delay.empty()) return note(fmt::format("{}: {}", progress.file, progress.delay));
    const double megabytes = static_cast<double>(progress.total) / kMegabyte;
    if (megabytes < 1) return;
    if (!*bar) {
      note(fmt::format("downloading {} ({:.0f} MB)", progress.file, megabytes));
      bar->emplace("downloading", "MB", kMegabyte);
    }
    (*bar)->update(progress.received, progress.total);
    if (progress.received == progress.total) bar->reset();
  };
}

}  // namespace mpnet::cli

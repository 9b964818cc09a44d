#include "log.h"

#include <fmt/chrono.h>
#include <poll.h>
#include <unistd.h>

namespace mpnet::server {
namespace {

std::string timestamp() {
  using namespace std::chrono;
  const auto now = system_clock::now();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(system_clock::to_time_t(now)),
                     duration_cast<milliseconds>(now.time_since_epoch()).count() % 1000);
}

std::string json_line(std::string_view message, const JsonObject& fields) {
  JsonObject line{{"time", timestamp()}, {"message", message}};
  line.update(fields);
  return json_text(line) + '\n';
}

std::string plain_line(std::string_view message, const JsonObject& fields) {
  std::string line = fmt::format("{} {}", timestamp(), message);
  for (const auto& [name, value] : fields.items())
    line += fmt::format(" {}={}", name,
                        value.is_string() ? value.get<std::string>() : json_text(value));
  return line + '\n';
}

}  // namespace

void Log::write(std::string_view message, JsonObject fields) {
  const std::lock_guard lock(mutex_);
  if (dropped_ > 0) fields["dropped_lines"] = dropped_;
  const std::string line = json_ ? json_line(message, fields) : plain_line(message, fields);
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  const bool written = poll(&output, 1, 0) > 0 && ::write(output.fd, line.data(), line.size()) > 0;
  dropped_ = written ? 0 : dropped_ + 1;
}

}  // namespace mpnet::server

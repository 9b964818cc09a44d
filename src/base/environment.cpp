#include "base/environment.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/fail.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

std::optional<std::size_t> parse_positive(std::string_view text) {
  std::size_t value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc{} || end != last || value == 0) return std::nullopt;
  return value;
}

std::size_t affinity_cpu_count() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

// No quota is written as "max" in version 2 and as -1 in version 1.
std::optional<std::size_t> quota_of(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>(std::ceil(quota / period));
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::size_t> cgroup_cpu_limit(const fs::path& root) {
  std::optional<std::size_t> limit;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(memberships, id, ':') &&
                                           std::getline(memberships, controllers, ':') &&
                                           std::getline(memberships, group);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const fs::path mount = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (fs::path path = fs::path(group).relative_path();; path = path.parent_path()) {
      if (const auto quota = quota_of(mount / path))
        limit = std::min(limit.value_or(*quota), *quota);
      if (path.empty()) break;
    }
  }
  return limit;
}

std::size_t default_thread_count() {
  if (const auto text = environment_variable("MPNET_NUM_THREADS")) {
    if (const auto count = parse_positive(*text)) return *count;
    fail<InputError>("MPNET_NUM_THREADS is '{}', which is not a positive whole number", *text);
  }
  // OpenMP allows a count for each level of nesting. A value meant for others is not our error.
  if (const auto text = environment_variable("OMP_NUM_THREADS")) {
    if (const auto count = parse_positive(text->substr(0, text->find(',')))) return *count;
  }
  const std::size_t cpus = affinity_cpu_count();
  return std::min(cpus, cgroup_cpu_limit().value_or(cpus));
}

}  // namespace mpnet

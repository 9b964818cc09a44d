#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

namespace mpnet {

/// An empty variable counts as unset.
std::optional<std::string> environment_variable(const char* name);

/// MPNET_NUM_THREADS, then OMP_NUM_THREADS, then the CPUs that affinity and the cgroup allow.
std::size_t default_thread_count();

/// The tightest CPU quota on this process's cgroup or its ancestors, rounded up, if there is one.
/// `root` is the file system's root.
std::optional<std::size_t> cgroup_cpu_limit(const std::filesystem::path& root = "/");

}  // namespace mpnet

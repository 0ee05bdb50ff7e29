#pragma once

#include <filesystem>
#include <optional>

namespace infini {

// The number of CPUs that the process's control groups (version 1 or 2) allow it, rounded up; nothing if unlimited.
// `membership` is /proc/self/cgroup and `mount` is /sys/fs/cgroup.
std::optional<int> readCpuQuota(const std::filesystem::path &membership, const std::filesystem::path &mount);

} // namespace infini

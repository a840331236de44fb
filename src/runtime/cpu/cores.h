// Which processors the process may use, and how many of them at once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace lanework::cpu {

/// Returns the number of processors that the process may run on, capped by its cgroup's CPU quota.
uint32_t core_count();

/// Lets the calling thread run on any of the process's processors. A new thread inherits its creator's
/// affinity, which OpenMP may have narrowed to one.
void unpin_this_thread();

/// Returns the least CPU quota of the process's cgroup and its ancestors, rounded up to whole cores. /proc
/// and /sys are looked up under `root`.
std::optional<uint32_t> cores_in_quota(const std::filesystem::path& root = "/");

}  // namespace lanework::cpu

// Which processors the process may use, and how many of them at once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace lanework::cpu {

/// Those that it may run on, or fewer if its cgroup's quota pays for fewer.
uint32_t core_count();

/// Lets a new thread run on any of them. It starts with its maker's affinity, which OpenMP may have narrowed
/// to one.
void unpin_this_thread();

/// The least quota of the process's cgroup and those above it, rounded up to whole cores. The files of /proc
/// and /sys are looked for under `root`.
std::optional<uint32_t> cores_in_quota(const std::filesystem::path& root = "/");

}  // namespace lanework::cpu

#include "runtime/cpu/cores.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <string>
#include <thread>

#include "runtime/cpu/openmp.h"

namespace lanework::cpu {
namespace {

namespace fs = std::filesystem;

/// Returns the processors that the process may run on, or an empty set if the machine has more than a
/// cpu_set_t holds.
cpu_set_t usable_processors() {
  cpu_set_t all{};
  for (const pid_t thread : {gettid(), getpid()}) {
    if (cpu_set_t its; sched_getaffinity(thread, sizeof its, &its) == 0) CPU_OR(&all, &all, &its);
  }
  for (const int processor : openmp_processors()) CPU_SET(processor, &all);
  return all;
}

/// Returns a cgroup's CPU quota in cores, if it has one. With no limit, cgroup v2 says "max" and v1 says -1.
std::optional<uint32_t> quota_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((quota + period - 1) / period, UINT32_MAX);
}

}  // namespace

std::optional<uint32_t> cores_in_quota(const fs::path& root) {
  std::optional<uint32_t> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, name; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, name);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // Walk up to the root, which is where a container may see its own group.
    for (fs::path group = fs::path(name).relative_path();; group = group.parent_path()) {
      const auto quota = quota_of(root / "sys/fs/cgroup" / (is_version_2 ? "" : "cpu") / group);
      if (quota) least = std::min(*quota, least.value_or(UINT32_MAX));
      if (group.empty()) break;
    }
  }
  return least;
}

uint32_t core_count() {
  // Count again in the child of a fork, since it is often given its own affinity.
  static std::atomic<uint32_t> count = [] {
    pthread_atfork(nullptr, nullptr, [] { count = 0; });
    return 0;
  }();
  if (count == 0) {
    const cpu_set_t usable = usable_processors();
    const uint32_t processors =
        CPU_COUNT(&usable) != 0 ? CPU_COUNT(&usable) : std::thread::hardware_concurrency();
    count = std::max(std::min(processors, cores_in_quota().value_or(UINT32_MAX)), 1U);
  }
  return count;
}

void unpin_this_thread() {
  const cpu_set_t usable = usable_processors();
  sched_setaffinity(0, sizeof usable, &usable);
}

}  // namespace lanework::cpu

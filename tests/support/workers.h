// Runs many checks in child processes, so that one that crashes or hangs is reported like any other failure.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace lanework::test {

/// Says what is wrong, or nothing. An exception counts as a failure.
using Check = std::function<std::string(size_t index)>;

/// What `check` says of 0 to `count - 1`, from `jobs` processes; 0 stands for one on each core. The caller
/// must not have opened the cuda device, which does not survive a fork.
std::vector<std::string> check_in_workers(size_t count, unsigned jobs, const Check& check);

/// `why_absent`, without opening the device in this process.
std::string why_absent_in_workers(const std::string& device);

}  // namespace lanework::test

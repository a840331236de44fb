// Runs many checks in child processes, so that one that crashes or hangs is reported like any other failure.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace lanework::test {

/// Returns a failure message, or an empty string on success. An exception counts as a failure.
using Check = std::function<std::string(size_t index)>;

/// Returns the results of `check(0)` to `check(count - 1)`, run in `jobs` processes; 0 means one for each
/// core. The caller must not have opened the cuda device, which does not survive a fork.
std::vector<std::string> check_in_workers(size_t count, unsigned jobs, const Check& check);

/// `why_absent`, without opening the device in this process.
std::string why_absent_in_workers(const std::string& device);

}  // namespace lanework::test

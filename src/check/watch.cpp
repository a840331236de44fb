#include "check/watch.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "base/environment.h"
#include "base/file.h"
#include "base/parse_number.h"

namespace lanework::check {
namespace {

constexpr int kKernelAtFault = 1;
constexpr int kCallAtFault = 2;

/// It is never destroyed. A forked child makes its own.
std::atomic<Watch*> process_watch = nullptr;

/// Reads a path from a variable, and gives it to `test`. It is made absolute, since the program may move.
std::optional<std::string> path_in(const char* name, const auto& test) {
  std::optional<std::string> path = environment_variable(name);
  if (!path) return path;
  if (const size_t at = path->find("%p"); at != std::string::npos)
    path->replace(at, 2, std::to_string(getpid()));
  try {
    test(*path);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", name, error.what()));
  }
  return std::filesystem::absolute(*path);
}

}  // namespace

Watch* Watch::of_process() {
  const std::string mode = environment_variable("LANEWORK_CHECK").value_or("0");
  if (mode == "0") return nullptr;
  if (mode != "1" && mode != "fail")
    throw Error(Error::Kind::InvalidCall,
                fmt::format("LANEWORK_CHECK must be '0', '1' or 'fail', not '{}'", mode));
  static std::mutex mutex;
  [[maybe_unused]] static const int kIsRegistered =
      pthread_atfork(nullptr, nullptr, [] { process_watch = nullptr; });
  const std::scoped_lock lock(mutex);
  if (!process_watch) process_watch = new Watch;
  process_watch.load()->fails_ |= mode == "fail";
  return process_watch;
}

Watch::Watch() {
  baseline_path = path_in("LANEWORK_CHECK_BASELINE", [&](const std::string& path) {
    baseline = std::make_shared<Baseline>(Baseline::read(path));
  });
  new_baseline_ = path_in("LANEWORK_CHECK_WRITE_BASELINE", [](const std::string& path) {
    AtomicFile::check(path);
    Baseline::read_or_start(path);
  });
  sarif_ = path_in("LANEWORK_CHECK_SARIF", AtomicFile::check);
  for (const auto& other : {baseline_path, new_baseline_}) {
    if (sarif_ && other && are_one_file(*sarif_, *other))
      throw Error(Error::Kind::InvalidCall, fmt::format("LANEWORK_CHECK_SARIF would overwrite '{}'", *other));
  }
  const std::string count = environment_variable("LANEWORK_CHECK_SCHEDULES").value_or("0");
  const std::optional<uint32_t> number = parse_number<uint32_t>(count);
  if (!number)
    throw Error(Error::Kind::InvalidCall,
                fmt::format("LANEWORK_CHECK_SCHEDULES must be a whole number, not '{}'", count));
  schedules = *number;
}

void Watch::at_exit(int status) {
  const Watch* watch = process_watch.exchange(nullptr);
  const int own_status = watch ? watch->finish(status) : status;
  if (own_status == status) return;
  std::fflush(nullptr);
  _exit(own_status);
}

int Watch::finish(int status) const {
  if (const std::string summary = log.summary(); !summary.empty())
    fmt::print(stderr, "lanework: {}\n", summary);
  try {
    // A program that failed may have stopped early, so its findings replace nothing.
    if (new_baseline_ && status == 0) log.write_baseline(*new_baseline_, CheckLog::OldEntries::Keep);
    if (sarif_ && (status == 0 || access(sarif_->c_str(), F_OK) != 0)) log.write_sarif(*sarif_);
  } catch (const Error& error) {
    fmt::print(stderr, "lanework: error: {}\n", error.what());
    return kCallAtFault;
  }
  if (!fails_ || !log.has_errors() || (new_baseline_ && status == 0)) return status;
  fmt::print(stderr, "lanework: the checker found errors, so the exit status is 1\n");
  return kKernelAtFault;
}

}  // namespace lanework::check

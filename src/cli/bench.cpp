#include <algorithm>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/report.h"

namespace lanework::cli {
namespace {

class Stopwatch {
 public:
  /// The milliseconds since the last lap.
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(now - std::exchange(start_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Each list is sorted, in milliseconds.
struct Times {
  std::vector<double> wall;
  std::vector<double> device;  ///< Empty if the device has no clock.
  double first = 0;            ///< Of a dispatch before those.
};

Times measure(const std::function<DispatchResult()>& dispatch, std::optional<uint32_t> runs) {
  constexpr size_t kFewestRuns = 5;
  constexpr size_t kMostRuns = 10'000;
  constexpr double kEnoughMs = 500;
  constexpr double kLongestWarmUpMs = 5000;
  Times times;

  Stopwatch warm_up;  // The first dispatch faults in pages and starts threads. It may also compile a variant.
  bool is_warming_up = dispatch().is_warming_up;
  times.first = warm_up.lap();
  for (double spent_ms = 0; is_warming_up && spent_ms < kLongestWarmUpMs; spent_ms += warm_up.lap())
    is_warming_up = dispatch().is_warming_up;

  double total_ms = 0;
  const auto enough = [&](size_t done) {
    return runs ? done == *runs : done >= kFewestRuns && (total_ms >= kEnoughMs || done == kMostRuns);
  };
  while (!enough(times.wall.size())) {
    Stopwatch watch;
    const DispatchResult result = dispatch();
    const double wall_ms = watch.lap();
    total_ms += times.wall.emplace_back(wall_ms);
    if (result.device_ms) times.device.push_back(*result.device_ms);
  }
  std::ranges::sort(times.wall);
  std::ranges::sort(times.device);
  return times;
}

double median(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

/// Reads the peak RSS from /proc, because getrusage's figure includes the parent process's from before exec.
uint64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes << 10;
}

}  // namespace

void bench(const Options& options) {
  Stopwatch watch;
  const Shader shader(options);
  const double read_ms = watch.lap();
  const Device device(shader.settings.device.value_or("cpu"));
  const double open_ms = watch.lap();
  const Kernel kernel(device, shader.module, shader.kernel_options);
  const double compile_ms = read_ms + watch.lap();

  Job job(shader, device, kernel);
  job.load_buffers();
  const auto dispatch = [&] {
    if (!options.times_check) return job.dispatch();
    if (!job.check({}).finished) throw Error(Error::Kind::Cancelled, "the check timed out");
    return DispatchResult();
  };
  const Times times = measure(dispatch, options.runs);
  if (job.has_outputs()) {
    // Reload and run once, so that a buffer that is updated in place shows the result
    // of one dispatch.
    job.load_buffers();
    job.dispatch();
    job.write_outputs();
  }

  const bool own_clock = !times.device.empty();
  const std::vector<double>& best = own_clock ? times.device : times.wall;
  if (!options.json) {
    fmt::print(
        "'{}' on {}: median {:.4g} ms, min {:.4g}, max {:.4g}, over {}{}; compiled in {:.1f} ms, first run "
        "{:.1f} ms\n",
        shader.entry().name, device.name(), median(best), best.front(), best.back(),
        counted(best.size(), "run"), own_clock ? " by the device's clock" : "", compile_ms, times.first);
    return;
  }
  const nlohmann::ordered_json figures = {
      {"median_ms", median(best)},
      {"compile_ms", compile_ms},
      {"first_dispatch_ms", times.first},
      {"min_ms", best.front()},
      {"max_ms", best.back()},
      {"runs", best.size()},
      {"clock", own_clock ? "device" : "host"},
      {"wall_median_ms", median(times.wall)},
      {"open_ms", open_ms},
      {"entry", shader.entry().name},
      {"device", device.name()},
      {"buffer_bytes", job.buffer_bytes()},
      {"peak_memory_bytes", peak_memory_bytes()},
  };
  fmt::print("{}\n", figures.dump());
}

}  // namespace lanework::cli

#include "runtime/cuda/timer.h"

#include <array>
#include <new>

namespace lanework::cuda {

// The gate times out after about 100 microseconds, to avoid deadlock when a launch itself waits for the GPU:
// under a profiler, or when the driver must grow the threads' stacks.
const std::string_view Timer::kGateSource = R"(
#line 1 "lanework gate"
extern "C" __global__ void lanework_gate(const volatile unsigned* stops, unsigned stops_before) {
  const long long start = clock64();
  while (*stops == stops_before && clock64() - start < 200000) {
  }
}
)";

Timer::Timer(const Driver& driver) : driver_(driver) {
  driver_.check(driver_.create_event(&start_, 0), "create an event");
  driver_.check(driver_.create_event(&stop_, 0), "create an event");
  void* pinned = nullptr;
  driver_.check(driver_.allocate_on_host(&pinned, sizeof(*stops_)), "allocate host memory");
  stops_ = new (pinned) std::atomic<uint32_t>(0);
}

void Timer::start(Function gate) {
  uint32_t stops_before = *stops_;
  std::array<void*, 2> parameters{static_cast<void*>(&stops_), &stops_before};
  driver_.check(driver_.launch(gate, 1, 1, 1, 1, 1, 1, 0, Stream::OfThisThread, parameters.data(), nullptr),
                "launch a kernel");
  driver_.check(driver_.record_event(start_, Stream::OfThisThread), "record an event");
}

void Timer::stop() {
  driver_.check(driver_.record_event(stop_, Stream::OfThisThread), "record an event");
  ++*stops_;
}

bool Timer::ended() const {
  const Status status = driver_.query_event(stop_);
  if (status == Status::NotReady) return false;
  driver_.check(status, "run the kernel");
  return true;
}

double Timer::milliseconds() const {
  float elapsed = 0;
  driver_.check(driver_.elapsed_time(&elapsed, start_, stop_), "time the kernel");
  return elapsed;
}

}  // namespace lanework::cuda

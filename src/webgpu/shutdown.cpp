#include "webgpu/shutdown.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/process_exit.h"
#include "check/watch.h"

namespace lanework::webgpu {
namespace {

constexpr uint32_t kMostCompilers = 8;

struct State {
  Worker compilers{std::clamp(std::thread::hardware_concurrency(), 1U, kMostCompilers)};
  const std::shared_ptr<Worker> awaited = std::make_shared<Worker>(1);
};

/// The state is never destroyed. A forked child has none of our threads, so it gets a fresh one.
State& state() {
  static State* kept = [] {
    pthread_atfork(nullptr, nullptr, [] { kept = new State; });
    return new State;
  }();
  return *kept;
}

void finish_awaited_work() { state().awaited->wait_for_posted(); }

void end(int status, void* /*argument*/) {
  finish_awaited_work();
  check::Watch::at_exit(status);
}

/// The main thread may never call this library, in which case `exit` is noticed too late. So every other
/// thread waits for pending compilations before it ends.
void guard_thread() {
  if (gettid() == getpid()) return watch_for_exit();
  thread_local const struct Guard {
    ~Guard() { state().compilers.wait_for_posted(); }
  } guard;
}

const struct AtLoad {
  AtLoad() {
    before_exit(finish_awaited_work);
    on_exit(end, nullptr);
  }
} at_load;

}  // namespace

Worker& compilers() {
  guard_thread();
  return state().compilers;
}

std::shared_ptr<Worker> queue_that_exit_awaits() { return state().awaited; }

}  // namespace lanework::webgpu

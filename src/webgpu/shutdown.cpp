#include "webgpu/shutdown.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "webgpu/object.h"

namespace lanework::webgpu {
namespace {

constexpr uint32_t kMostCompilers = 8;

struct State {
  Worker compilers{std::clamp(std::thread::hardware_concurrency(), 1U, kMostCompilers)};
  const std::shared_ptr<Worker> awaited = std::make_shared<Worker>(1);
  std::shared_mutex compiling;
  std::atomic<bool> is_exiting = false;
  std::atomic<bool> fails = false;
};

/// Never destroyed. The child of a fork has none of our threads, and starts afresh.
State& state() {
  static State* kept = [] {
    pthread_atfork(nullptr, nullptr, [] { kept = new State; });
    return new State;
  }();
  return *kept;
}

void wind_down() {
  state().awaited->catch_up();
  state().is_exiting = true;
  const std::lock_guard last_compilation(state().compiling);
}

void end() {
  wind_down();
  if (!state().fails) return;
  std::fputs("lanework: the checker found errors, so the exit status is 1\n", stderr);
  std::fflush(nullptr);
  _exit(1);
}

/// LLVM makes statics as it compiles, and `exit` destroys those before it calls `end`. Only the destructors
/// of a thread's own objects come sooner. The main thread may never call this library, so every other leaves
/// no compilation behind.
void guard_thread() {
  thread_local const struct Guard {
    ~Guard() { gettid() == getpid() ? wind_down() : state().compilers.catch_up(); }
  } guard;
}

const struct AtLoad {
  AtLoad() {
    std::atexit(end);
    if (gettid() == getpid()) guard_thread();
  }
} at_load;

}  // namespace

Worker& compilers() {
  guard_thread();
  return state().compilers;
}

bool is_exiting() { return state().is_exiting; }

std::shared_lock<std::shared_mutex> delay_exit() {
  std::shared_lock lock(state().compiling);
  if (is_exiting()) throw Refusal{"the process is exiting", WGPUErrorType_Internal};
  return lock;
}

std::shared_ptr<Worker> queue_that_exit_awaits() { return state().awaited; }

void fail_at_exit() { state().fails = true; }

}  // namespace lanework::webgpu

#include "webgpu/shutdown.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "webgpu/object.h"

namespace lanework::webgpu {
namespace {

struct State {
  const pid_t process = getpid();
  const std::shared_ptr<Worker> awaited = std::make_shared<Worker>(1);
  std::shared_mutex compiling;
  std::atomic<bool> is_exiting = false;
  std::atomic<bool> fails = false;
};

State& state() {
  static State& kept = *new State;
  return kept;
}

/// The child of a fork has none of our threads to wait for.
bool is_own_process() { return getpid() == state().process; }

void wind_down() {
  if (!is_own_process()) return;
  state().awaited->wait_until_idle();
  state().is_exiting = true;
  const std::lock_guard last_compilation(state().compiling);
}

void end() {
  wind_down();
  if (!state().fails || !is_own_process()) return;
  std::fputs("lanework: the checker found errors, so the exit status is 1\n", stderr);
  std::fflush(nullptr);
  _exit(1);
}

}  // namespace

void prepare_for_exit() {
  static std::once_flag once;
  std::call_once(once, [] { state(), std::atexit(end); });
  // This runs even before the destructors of libraries that are loaded later, as LLVM is.
  thread_local const struct Early {
    ~Early() {
      if (gettid() == getpid()) wind_down();
    }
  } early;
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

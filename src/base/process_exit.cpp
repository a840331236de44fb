#include "base/process_exit.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "lanework/error.h"

namespace lanework {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestExit{5};
/// How long `fork` waits. Locks are held for long only while libraries load and initialise.
constexpr std::chrono::seconds kLongestFork{5};

// These are trivially destructible, so they stay usable during `exit`.
std::atomic<uint32_t> delaying_threads = 0;
std::atomic<uint32_t> forking_threads = 0;
thread_local uint32_t own_delays = 0;
std::atomic<pid_t> exiting_thread = 0;
std::atomic<void (*)()> first_step = nullptr;
std::atomic<Clock::duration> longest_delay = Clock::duration::max();

uint32_t own_share() { return own_delays != 0 ? 1 : 0; }

/// Waits until no other thread holds an ExitDelay. Returns false on timeout.
bool wait_for_other_threads(Clock::duration limit) {
  const Clock::time_point start = Clock::now();
  while (delaying_threads > own_share()) {
    if (Clock::now() - start > limit) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

void wait_for_delays() {
  if (is_exiting()) return;
  if (first_step) first_step.load()();
  exiting_thread = gettid();
  if (wait_for_other_threads(longest_delay)) return;
  // Skip the remaining handlers. Only a handler can learn the exit status, and the last one registered runs
  // first.
  on_exit([](int status, void*) { std::fflush(nullptr), _exit(status); }, nullptr);
}

const struct AtLoad {
  AtLoad() {
    pthread_atfork([] { ++forking_threads, wait_for_other_threads(kLongestFork); }, [] { --forking_threads; },
                   [] { forking_threads = 0, delaying_threads = own_share(); });
    std::atexit(wait_for_delays);  // A fallback, which may run after some statics are destroyed.
    watch_for_exit();
  }
} at_load;

}  // namespace

ExitDelay::ExitDelay() {
  if (own_delays++ != 0) return;
  watch_for_exit();
  for (++delaying_threads; forking_threads != 0; ++delaying_threads) {
    --delaying_threads;
    std::this_thread::sleep_for(1ms);
  }
  if (!is_exiting() || exiting_thread == gettid()) return;
  --delaying_threads;
  own_delays = 0;
  std::this_thread::sleep_for(kLongestExit);
  throw Error(Error::Kind::Unavailable, "the process is exiting");
}

ExitDelay::~ExitDelay() {
  if (--own_delays == 0) --delaying_threads;
}

bool is_exiting() { return exiting_thread != 0; }

// `exit` destroys the calling thread's thread_local objects before any static.
void watch_for_exit() {
  if (gettid() != getpid()) return;
  thread_local const struct Watch {
    ~Watch() { wait_for_delays(); }
  } watch;
}

void before_exit(void (*function)()) { first_step = function; }

void limit_exit_delay(std::chrono::milliseconds limit) { longest_delay = limit; }

}  // namespace lanework

// Makes `exit` and `fork` safe while another thread compiles. Otherwise `exit` would destroy statics that the
// compilation still uses (ours, LLVM's and NVRTC's), and a forked child would inherit their locks held.
#pragma once

#include <chrono>

namespace lanework {

/// A scope guard that makes `exit` wait, and makes `fork` wait for up to a few seconds. If another thread has
/// already begun to exit, the constructor blocks so that the process ends first. After a few seconds it
/// assumes that the exit is waiting for this thread, and throws.
class ExitDelay {
 public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ~ExitDelay();
};

bool is_exiting();

/// Arranges to be notified of `exit` before any static is destroyed. This works only on the main thread,
/// where it also happens automatically on loading this library or compiling.
void watch_for_exit();

/// Registers a function for `exit` to call first, while compilations can still start. Only one is kept.
void before_exit(void (*function)());

/// Limits how long `exit` waits for an ExitDelay. After that, the process ends without running its remaining
/// exit handlers.
void limit_exit_delay(std::chrono::milliseconds limit);

}  // namespace lanework

// The process may exit while another thread compiles. `exit` then destroys statics that the compilation still
// uses: ours, LLVM's and NVRTC's. Or it may fork, and the child would find their locks held for ever.
#pragma once

#include <chrono>

namespace lanework {

/// While one lives, `exit` waits, and so for some seconds does `fork`. One that another thread makes after
/// `exit` holds its thread until the process has ended; if that takes so long that the exit must be waiting
/// for the thread, it throws.
class ExitDelay {
 public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ~ExitDelay();
};

bool is_exiting();

/// Only the main thread can ask to hear of `exit` before any static is destroyed. It does so if it loads this
/// library or compiles, or else by this call.
void watch_for_exit();

/// Has `exit` call a function first, while compilations may still start. There is room for one.
void before_exit(void (*function)());

/// Has `exit` wait only so long, and then end the process without running any more of its handlers.
void limit_exit_delay(std::chrono::milliseconds limit);

}  // namespace lanework

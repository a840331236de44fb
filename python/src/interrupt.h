#pragma once

#include <atomic>

#include "base/background.h"
#include "python.h"

namespace lanework::python {

/// A scope guard that chains a SIGINT handler on Python's main thread. Ctrl-C then also sets a stop flag,
/// since Python cannot handle the signal until native code returns.
class Interruptible {
 public:
  /// Call this once, with the GIL held.
  static void find_main_thread();
  static bool is_main_thread();

  Interruptible();
  Interruptible(const Interruptible&) = delete;
  ~Interruptible();

  /// Returns the stop flag, or null if no handler was installed, as on any thread but the main one.
  std::atomic<bool>* flag() const;
  /// If Ctrl-C was pressed, runs Python's handler and raises. It raises even if the handler does not, since
  /// the work was abandoned.
  void raise_if_interrupted() const;

 private:
  bool is_installed_ = false;
};

/// Runs `work(stop_flag)` with the GIL released. Ctrl-C sets the flag.
template <typename Work>
void without_gil(Work work) {
  const Interruptible interruptible;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();  // Handle a signal that is already pending.
  try {
    const WithoutGil released;
    work(interruptible.flag());
  } catch (const Error&) {
    interruptible.raise_if_interrupted();
    throw;
  }
  interruptible.raise_if_interrupted();
}

/// Runs work that cannot be interrupted, such as a compilation, and returns its result. The main thread runs
/// it in the background, and abandons it if a signal handler raises. So the work must own everything that it
/// uses.
template <typename Work>
auto abandonable(Work work) {
  if (!Interruptible::is_main_thread()) {
    const WithoutGil released;
    return work();
  }
  Background background(std::move(work));
  while (true) {
    if (const WithoutGil released; background.ends_soon()) return background.take();
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

}  // namespace lanework::python

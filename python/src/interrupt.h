#pragma once

#include <atomic>

#include "base/background.h"
#include "python.h"

namespace lanework::python {

/// While this lives on Python's main thread, Ctrl-C sets a flag as well as telling Python, which cannot act
/// until the work returns.
class Interruptible {
 public:
  /// Once, with the GIL held.
  static void find_main_thread();
  static bool is_main_thread();

  Interruptible();
  Interruptible(const Interruptible&) = delete;
  ~Interruptible();

  /// Null on any other thread.
  std::atomic<bool>* flag() const;
  /// If Ctrl-C was pressed, runs Python's handler; and since the work is lost, raises even if that does not.
  void raise_if_interrupted() const;

 private:
  bool is_installed_ = false;
};

/// Does work without the GIL, giving it the flag.
template <typename Work>
void without_gil(Work work) {
  const Interruptible interruptible;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();  // One that came before.
  try {
    const WithoutGil released;
    work(interruptible.flag());
  } catch (const Error&) {
    interruptible.raise_if_interrupted();
    throw;
  }
  interruptible.raise_if_interrupted();
}

/// Gives the result of work that cannot be stopped, such as a compilation. The main thread has another do it,
/// and leaves that to end alone if a signal's handler raises. So the work must own all that it uses.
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

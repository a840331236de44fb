#pragma once

#include <atomic>

#include "python.h"

namespace lanework::python {

/// While this lives on Python's main thread, Ctrl-C sets a flag as well as telling Python, which cannot act
/// until the work returns.
class Interruptible {
 public:
  /// Once, with the GIL held.
  static void find_main_thread();

  Interruptible();
  Interruptible(const Interruptible&) = delete;
  ~Interruptible();

  /// Null on any other thread.
  std::atomic<bool>* flag() const;

 private:
  bool is_installed_ = false;
};

/// Does work without the GIL, giving it the flag. If Ctrl-C was pressed, Python's handler has its say before
/// any error of the work's.
template <typename Work>
auto without_gil(Work work) {
  try {
    const Interruptible interruptible;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const nb::gil_scoped_release released;
    return work(interruptible.flag());
  } catch (const Error&) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    throw;
  }
}

}  // namespace lanework::python

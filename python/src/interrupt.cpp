#include "interrupt.h"

#include <pthread.h>

#include <csignal>

namespace lanework::python {
namespace {

uint64_t main_thread = 0;
std::atomic<bool> is_interrupted = false;
std::atomic<bool> is_stopped = false;  ///< A timeout sets this too.
/// The previous SIGINT handler, normally Python's.
struct sigaction previous{};
bool is_in_use = false;

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void on_interrupt(int signal, siginfo_t* info, void* context) {
  if (!has_handler(previous)) return;
  (previous.sa_flags & SA_SIGINFO) != 0 ? previous.sa_sigaction(signal, info, context)
                                        : previous.sa_handler(signal);
  is_stopped = is_interrupted = true;
}

void restore() {
  if (std::exchange(is_in_use, false)) sigaction(SIGINT, &previous, nullptr);
}

}  // namespace

void Interruptible::find_main_thread() {
  main_thread = nb::cast<uint64_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] {
    main_thread = PyThread_get_thread_ident();
    restore();
  });
}

bool Interruptible::is_main_thread() { return PyThread_get_thread_ident() == main_thread; }

Interruptible::Interruptible() {
  if (!is_main_thread() || is_in_use) return;
  is_interrupted.store(false, std::memory_order_relaxed);
  is_stopped.store(false, std::memory_order_relaxed);
  // Install first and inspect the old handler afterwards: each system call costs a tenth of a small dispatch.
  struct sigaction ours{};
  ours.sa_sigaction = on_interrupt;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGINT, &ours, &previous);
  is_in_use = true;
  is_installed_ = has_handler(previous);
  if (!is_installed_) restore();
}

Interruptible::~Interruptible() {
  if (is_installed_) restore();
}

std::atomic<bool>* Interruptible::flag() const { return is_installed_ ? &is_stopped : nullptr; }

void Interruptible::raise_if_interrupted() const {
  if (!is_installed_ || !is_interrupted) return;
  restore();  // Python's handler may install a new one.
  if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw nb::python_error();
}

}  // namespace lanework::python

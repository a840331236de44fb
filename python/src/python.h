// What the files of the binding share.
#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "host/refuse.h"
#include "lanework/lanework.h"

namespace lanework::python {

namespace nb = nanobind;

using host::refuse;

inline std::string type_name_of(nb::handle value) { return nb::type_name(value.type()).c_str(); }

/// A message may quote a path or a source that is not UTF-8.
inline nb::object as_text(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

/// In ASCII, and cut short.
inline std::string repr_of(nb::handle value) {
  constexpr size_t kLongest = 60;
  const nb::object text = nb::steal(PyObject_ASCII(value.ptr()));
  if (!text.is_valid()) throw nb::python_error();
  return std::string(nb::str(text).c_str()).substr(0, kLongest);
}

/// A function of one of the package's own modules.
inline nb::object helper(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

/// Lets other threads run Python while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // Python is ending, and ends a daemon thread by unwinding it, which no destructor may let through.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace lanework::python

// Helpers shared by the files of the Python extension.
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

/// Decodes UTF-8, replacing invalid bytes: a message may quote a path or a source in another encoding.
inline nb::object as_text(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

/// Returns `ascii(value)`, truncated.
inline std::string repr_of(nb::handle value) {
  constexpr size_t kLongest = 60;
  const nb::object text = nb::steal(PyObject_ASCII(value.ptr()));
  if (!text.is_valid()) throw nb::python_error();
  return std::string(nb::str(text).c_str()).substr(0, kLongest);
}

/// Imports a module and returns one of its attributes, usually a helper in the package's Python code.
inline nb::object helper(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

/// Takes a str, bytes or a path object.
inline std::string path_from(nb::handle value, const char* name) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&encoded)) == 0) {
    PyErr_Clear();
    refuse("{}: expected a path, not {}", name, repr_of(value));
  }
  return nb::steal<nb::bytes>(encoded).c_str();
}

/// A scope guard that releases the GIL.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // During finalisation Python kills daemon threads by unwinding them. That cannot pass through a
      // destructor, so block until the process ends.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace lanework::python

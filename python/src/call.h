#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "packed_trace.h"
#include "parameter.h"
#include "python.h"

namespace lanework::python {

/// A kernel that takes its arguments as Python gives them. `keywords` holds the bindings by name, and any
/// options whose names no binding has; `workgroups` is among them if it is None.
class Callable {
 public:
  Callable(const Device& device, const Module& module, Kernel kernel);

  const Kernel& kernel() const { return kernel_; }

  /// `queue` is null on the host's devices, and else a `lanework._cuda.Queue`.
  void dispatch(nb::handle workgroups, const nb::dict& keywords, nb::handle queue) const;
  CheckReport check(nb::handle workgroups, const nb::dict& keywords, nb::handle queue) const;
  PackedTrace trace(nb::handle workgroups, nb::handle invocation, const nb::dict& keywords,
                    nb::handle queue) const;

 private:
  class Call;

  Module module_;
  Kernel kernel_;
  std::map<std::string, Parameter, std::less<>> parameters_;  ///< Those that the entry point uses.
};

}  // namespace lanework::python

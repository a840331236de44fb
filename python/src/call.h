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

/// A kernel that takes Python arguments. `keywords` holds the bindings by name, and any options whose names
/// do not clash with a binding. If `workgroups` is None, it is taken from `keywords` too.
class Callable {
 public:
  Callable(const Device& device, const Module& module, Kernel kernel);

  const Kernel& kernel() const { return kernel_; }

  /// `queue` is a `lanework._cuda.Queue` on cuda, and None on the other devices.
  void dispatch(nb::handle workgroups, const nb::dict& keywords, nb::handle queue) const;
  /// The last three may also be among the keywords.
  CheckReport check(nb::handle workgroups, const nb::dict& keywords, nb::handle queue, nb::handle schedules,
                    nb::handle baseline, nb::handle log) const;
  PackedTrace trace(nb::handle workgroups, nb::handle invocation, const nb::dict& keywords,
                    nb::handle queue) const;

 private:
  class Call;

  Module module_;
  Kernel kernel_;
  std::map<std::string, Parameter, std::less<>> parameters_;  ///< The bindings that the entry point uses.
  /// HLSL's arrays of resources with their lengths, and its structs of resources with 0.
  std::map<std::string, size_t, std::less<>> aggregates_;
};

}  // namespace lanework::python

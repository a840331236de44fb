#pragma once

#include <map>
#include <optional>
#include <vector>

#include "array.h"
#include "host/plain_array.h"
#include "python.h"

namespace lanework::python {

/// A binding, as something that Python passes a value for.
class Parameter {
 public:
  Parameter(const Binding& binding, Device device);

  /// Shares an array's memory where it can, and copies an input where it cannot. What the buffer rests on is
  /// added to `held`.
  Buffer buffer_for(nb::handle value, std::optional<uintptr_t> stream, std::vector<Array>& held) const;

 private:
  Buffer convert(nb::handle value, std::optional<uintptr_t> stream, std::vector<Array>& held) const;
  /// Nothing if the array's bytes will do as they are.
  std::optional<std::vector<std::byte>> repacked(nb::handle value, const Array& array) const;
  Array conform(nb::handle value, Array array, std::optional<uintptr_t> stream) const;
  bool is_at_home(const Array& array) const;

  const Binding& binding_;
  Device device_;
  bool is_on_gpu_;
  host::PlainArrayRules rules_;
  /// The format and size of the last structured array that needed no copy. Finding that out is slow.
  mutable std::pair<std::string, uint64_t> known_layout_;
};

}  // namespace lanework::python

#pragma once

#include <optional>
#include <set>
#include <vector>

#include "array.h"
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
  Array conform(nb::handle value, Array array, std::optional<uintptr_t> stream) const;
  bool is_at_home(const Array& array) const;
  void check_dtype(const Array& array) const;
  void check_rows(const Array& array) const;

  const Binding& binding_;
  Device device_;
  bool is_on_gpu_;
  std::set<ScalarType> scalars_;
  const Type* cell_;                ///< What is left without the arrays, matrices and vectors around it.
  bool has_padded_threes_ = false;  ///< Whether the innermost of those is a vec3 that takes the room of four.
};

}  // namespace lanework::python

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "host/dtype.h"
#include "host/layout.h"

namespace lanework::host {

/// Checks an unstructured array (one without fields) against a binding's type.
class PlainArrayRules {
 public:
  explicit PlainArrayRules(const Type& type);

  /// Whether the type holds this scalar and no other.
  bool holds_only(Scalar scalar) const { return scalars_ == scalar_set(scalar); }
  /// Whether the array's rows lack padding that the buffer has, as after each vec3. If so, it must be
  /// repacked; if not, its bytes are the buffer's.
  bool lacks_padding(std::span<const uint64_t> shape) const;
  /// Returns the number of scalars in a row, including its padding.
  uint64_t padded_row() const;

  /// Throws if the dtype does not match the type. `nested` is the caller's name for a nested value, such as
  /// "JSON", which the error message suggests instead.
  void check_dtype(Dtype dtype, std::string_view nested) const;
  /// A buffer with no type of its own takes a structured array as its bytes. Throws if any field is
  /// big-endian, since the kernel would misread it.
  void check_raw_records(const ArrayType& array) const;
  /// Throws unless the shape matches the type's layout. A one-dimensional array is assumed to match.
  void check_shape(std::span<const uint64_t> shape, Dtype dtype) const;

 private:
  const Type& type_;
  const Type& outer_;
  Grid grid_;
  ScalarSet scalars_ = 0;
  bool has_padding_ = false;
};

}  // namespace lanework::host

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "host/dtype.h"
#include "host/layout.h"

namespace lanework::host {

/// What a binding's type asks of an array that has no fields.
class PlainArrayRules {
 public:
  explicit PlainArrayRules(const Type& type);

  /// Whether the type holds this scalar and no other.
  bool holds_only(Scalar scalar) const { return scalars_ == scalar_set(scalar); }
  /// Whether the array's rows lack padding that the buffer has, as after each vec3. If so, it must be
  /// repacked; if not, its bytes are the buffer's.
  bool lacks_padding(std::span<const uint64_t> shape) const;
  /// How many scalars such a row has with its padding.
  uint64_t padded_row() const;

  /// Refuses values that the type does not hold. `nested` names the interface's way to give a nested value.
  void check_dtype(Dtype dtype, std::string_view nested) const;
  /// A flat array is taken to be in the type's layout. One with several axes is refused unless it shows that
  /// it is.
  void check_shape(std::span<const uint64_t> shape, Dtype dtype) const;

 private:
  const Type& type_;
  const Type& outer_;
  Grid grid_;
  ScalarSet scalars_ = 0;
  bool has_padding_ = false;
};

}  // namespace lanework::host

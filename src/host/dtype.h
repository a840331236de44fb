// Descriptions of NumPy array types, shared by the .npy reader and the Python binding.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/scalar.h"

namespace lanework::host {

struct Dtype {
  /// NumPy's kind code: 'f', 'i', 'u', 'b' or 'c', or 'V' for a record or padding. 'B' means bfloat, and '?'
  /// anything else.
  char kind = '?';
  uint64_t bytes = 0;

  /// Returns the dtype that stores a scalar type. A bool maps to `uint32`, and an 8-bit float to `uint8`.
  static Dtype of(Scalar scalar);
  /// Such as "float32".
  std::string name() const;
  bool is_integer() const { return kind == 'i' || kind == 'u'; }
  bool operator==(const Dtype&) const = default;
};

/// The type of a whole array, or of one field of a structured array.
struct ArrayType {
  std::string name;  ///< The field's name; empty for padding and for a whole array.
  Dtype dtype{'V'};
  bool big_endian = false;
  std::vector<ArrayType> fields;  ///< In order of offset.
  std::vector<uint64_t> shape;

  uint64_t items() const;
  uint64_t bytes() const { return items() * dtype.bytes; }
  bool is_padding() const { return name.empty() && fields.empty(); }
};

/// As Python spells a tuple: "(3, 4)".
std::string spell_shape(const std::vector<uint64_t>& shape);

/// Converts whole items of an unstructured array to little-endian, in place.
void to_little_endian(const ArrayType& array, std::span<std::byte> items);

}  // namespace lanework::host

// The types of NumPy's arrays, which files and Python both give.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/scalar.h"

namespace lanework::host {

struct Dtype {
  /// NumPy's letter: 'f', 'i', 'u', 'b' or 'c', and 'V' for a record or padding. A bfloat has 'B', and
  /// anything else '?'.
  char kind = '?';
  uint64_t bytes = 0;

  /// A bool is a `uint32`, and an 8-bit float its bits.
  static Dtype of(Scalar scalar);
  /// Such as "float32".
  std::string name() const;
  bool is_integer() const { return kind == 'i' || kind == 'u'; }
  bool operator==(const Dtype&) const = default;
};

/// A whole array, or a field of each of its records.
struct ArrayType {
  std::string name;  ///< Of a field; padding has none.
  Dtype dtype{'V'};
  bool big_endian = false;
  std::vector<ArrayType> fields;  ///< In the order of memory.
  std::vector<uint64_t> shape;

  uint64_t items() const;
  uint64_t bytes() const { return items() * dtype.bytes; }
  bool is_padding() const { return name.empty() && fields.empty(); }
};

/// Puts some whole items of an array that has no fields in the machine's byte order.
void to_little_endian(const ArrayType& array, std::span<std::byte> items);

}  // namespace lanework::host

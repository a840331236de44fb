// Repacks an array that has a type's values but may have a different layout: a structured array, or one whose
// rows lack padding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "host/dtype.h"
#include "host/layout.h"

namespace lanework::host {

class Repacker {
 public:
  /// Throws if the array's fields, dtypes or shapes do not match the type. Both arguments must outlive this.
  Repacker(const ArrayType& array, const Type& type);

  /// Returns the size of the buffer in bytes.
  uint64_t size() const { return size_for_length(type_, length_); }
  /// Returns whether the array already has the type's layout, so that it needs no repacking.
  bool is_laid_out_alike() const { return is_alike_; }

  /// Copies `bytes` bytes from offset `from` in the array to offset `to` in the buffer, and returns the
  /// destination's address.
  using Copy = std::function<std::byte*(uint64_t from, uint64_t to, uint32_t bytes)>;
  /// Copies all the values, reading the array sequentially.
  void run(const Copy& copy) const;

 private:
  void match(const ArrayType& array, const Type& type, const std::string& path);
  void match_shape(const ArrayType& array, const Type& type, const std::string& subject);
  void move(const ArrayType& array, const Type& type, uint64_t& from, uint64_t to, bool is_padded,
            const Copy& copy) const;

  const ArrayType& array_;
  const Type& type_;
  const Type* inner_;  ///< The type that the array matches, after stripping single-member structs.
  uint64_t length_ = 0;
  bool is_alike_ = true;
  std::set<const ArrayType*> padded_fields_;
};

/// Returns the array type that holds a type's values with no padding.
ArrayType array_type_of(const Type& type, uint64_t length);

}  // namespace lanework::host

// Repacks an array whose values are those of a type, but whose layout is its own: one with fields, or one
// whose rows lack padding.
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
  /// Refuses an array whose fields, dtypes or shapes are not the type's. Both must outlive it.
  Repacker(const ArrayType& array, const Type& type);

  /// That of the buffer.
  uint64_t size() const { return size_for_length(type_, length_); }
  /// Whether the array's bytes would do as they are.
  bool is_laid_out_alike() const { return is_alike_; }

  /// Copies so many bytes from an offset in the array to one in the buffer, and gives them where they now
  /// are.
  using Copy = std::function<std::byte*(uint64_t from, uint64_t to, uint32_t bytes)>;
  /// Goes through the array from front to back.
  void run(const Copy& copy) const;

 private:
  void match(const ArrayType& array, const Type& type, const std::string& path);
  void match_shape(const ArrayType& array, const Type& type, const std::string& subject);
  void move(const ArrayType& array, const Type& type, uint64_t& from, uint64_t to, bool is_padded,
            const Copy& copy) const;

  const ArrayType& array_;
  const Type& type_;
  const Type* inner_;  ///< What the array stands for, inside any structs of one member.
  uint64_t length_ = 0;
  bool is_alike_ = true;
  std::set<const ArrayType*> padded_fields_;
};

/// The array that holds a type's values with no padding.
ArrayType array_type_of(const Type& type, uint64_t length);

}  // namespace lanework::host

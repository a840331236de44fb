#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ir/type.h"

namespace lanework::ir {

/// An immutable value of any constructible type. Copies share their elements, and an all-zero composite
/// stores none, so huge constants are cheap.
class Constant {
 public:
  Constant() = default;
  Constant(Scalar scalar, Bits bits) : type_(scalar_type(scalar)), bits_(bits) {}
  Constant(const Type* type, std::vector<Constant> parts);
  static Constant zero(const Type* type);

  const Type* type() const { return type_; }
  Bits bits() const { return bits_; }
  Constant part(uint32_t index) const;
  /// Whether every bit is zero.
  bool is_zero() const { return bits_ == 0 && !parts_; }
  /// A key that all copies of a nonzero composite share. No other constant has it while one of those copies
  /// is alive.
  const void* identity() const { return parts_.get(); }

  /// Writes the value in its type's layout over memory that is already zeroed.
  void store(std::byte* destination) const;

 private:
  const Type* type_ = nullptr;
  Bits bits_ = 0;
  std::shared_ptr<const std::vector<Constant>> parts_;
};

/// Formats the constant in WGSL syntax, truncated if it is long. A scalar of a type that WGSL lacks is
/// written as in `u64(5)`.
std::string to_string(const Constant& constant);

}  // namespace lanework::ir

#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "lanework/reflection.h"

namespace lanework {

/// What a binding's type asks of a NumPy array that has no fields, and whose bytes are to be the buffer's.
class PlainArrayRules {
 public:
  explicit PlainArrayRules(const Type& type);

  /// How many of each the type has; a run-time sized array counts one element.
  const std::map<ScalarType, uint64_t>& scalars() const { return scalars_; }
  /// If so, no dtype will do but bytes.
  bool mixes_scalars() const { return scalars_.size() > 1; }

  /// What is inside any structs that have only one member.
  const Type& outer() const { return *outer_; }
  /// What an array's last axes must make up, and its size with padding.
  const Type& row() const { return is_array() ? *outer_->element : *outer_; }
  uint64_t row_bytes() const { return is_array() ? outer_->stride : outer_->size; }

  enum class Fit : uint8_t { Fits, TooLarge, WrongRows };
  /// A flat array is taken to be in the type's layout. One with several axes must show that it is.
  Fit fit_of(std::span<const uint64_t> shape, uint64_t item_bytes) const;

 private:
  bool is_array() const { return outer_->kind == Type::Kind::Array; }

  std::map<ScalarType, uint64_t> scalars_;
  const Type* outer_;
  bool has_padding_ = false;
};

}  // namespace lanework

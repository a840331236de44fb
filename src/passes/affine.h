// The analysis of affine addresses: an integer seen as a sum of terms. The sums wrap as the integer does, so
// they are exact whatever the signs.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/builder.h"

namespace lanework::passes {

/// The integer that a value reinterprets with the other signedness, or null.
ir::Value* cast_source(const ir::Value* value);

template <typename Value>
Value* without_casts(Value* value) {
  while (Value* source = cast_source(value)) value = source;
  return value;
}

/// Whether this is a sum, a difference, a product or a cast of integers, which `affine_form` can look into.
bool is_affine_operation(const ir::Value* value);

/// `root + addend`, where the root is a value that already exists.
struct Offset {
  ir::Value* root = nullptr;
  int64_t addend = 0;
};
Offset as_offset(ir::Value* integer);

/// Like `as_offset`, but it also finds the constants inside sums and products, and builds a root without
/// them.
Offset split_off_constant(ir::Value* index, ir::Builder& builder);

/// An i32 or a u32, as `constant` plus the terms.
struct AffineForm {
  /// `coefficient` times the factors. All but the first have passed `Rules::is_scale`.
  struct Term {
    uint32_t coefficient = 1;
    ir::Values factors;
  };

  /// How far to take a value apart.
  struct Rules {
    /// Whether to look into a sum, a difference or a product. One that stays whole is a factor.
    std::function<bool(const ir::Inst&)> may_open = [](const ir::Inst&) { return true; };
    /// Whether a value may be multiplied into the terms of another, as a constant always may.
    std::function<bool(const ir::Value*)> is_scale = [](const ir::Value*) { return false; };
  };

  std::vector<Term> terms;
  uint32_t constant = 0;
};

/// It opens only a few dozen instructions, so a factor may be a sum all the same.
AffineForm affine_form(ir::Value* index, const AffineForm::Rules& rules);

}  // namespace lanework::passes

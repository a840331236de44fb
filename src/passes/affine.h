// Affine analysis of addresses: decomposes an integer into a sum of terms. The sums wrap as the integer does,
// so they are exact whether it is signed or unsigned.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/builder.h"

namespace lanework::passes {

/// If the value is a bitcast between integers, returns its operand; otherwise null.
ir::Value* cast_source(const ir::Value* value);

template <typename Value>
Value* without_casts(Value* value) {
  while (Value* source = cast_source(value)) value = source;
  return value;
}

/// Whether the value is an integer add, subtract, multiply or bitcast, which `affine_form` can decompose.
bool is_affine_operation(const ir::Value* value);

/// `root + addend`, where the root is a value that already exists.
struct Offset {
  ir::Value* root = nullptr;
  int64_t addend = 0;
};
Offset as_offset(ir::Value* integer);

/// Like `as_offset`, but also extracts constants from nested sums and products, and emits a new root without
/// them.
Offset split_off_constant(ir::Value* index, ir::Builder& builder);

/// An i32 or a u32, expressed as `constant` plus the sum of the terms.
struct AffineForm {
  /// The product of `coefficient` and the factors. Every factor but the first satisfies `Rules::is_scale`.
  struct Term {
    uint32_t coefficient = 1;
    ir::Values factors;
  };

  /// Controls how far a value is decomposed.
  struct Rules {
    /// Whether to decompose this add, subtract or multiply. If not, its result is an opaque factor.
    std::function<bool(const ir::Inst&)> may_open = [](const ir::Inst&) { return true; };
    /// Whether a multiplication by this value may be distributed over a sum. One by a constant always may.
    std::function<bool(const ir::Value*)> is_scale = [](const ir::Value*) { return false; };
  };

  std::vector<Term> terms;
  uint32_t constant = 0;
};

/// Decomposes `index`. It looks through at most a few dozen instructions, so a factor may still be a sum.
AffineForm affine_form(ir::Value* index, const AffineForm::Rules& rules);

}  // namespace lanework::passes

#include "passes/tile/contiguity.h"

#include <algorithm>

#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

std::optional<size_t> dense_axis(const TileAccess& access) {
  for (size_t axis = access.is_view() ? access.type()->shape.size() : 0; axis-- != 0;) {
    if (access.type()->shape[axis] > 1 && is_constant(access.stride(axis), 1)) return axis;
  }
  return std::nullopt;
}

size_t innermost_axis(const Type* tile) {
  size_t axis = std::max<size_t>(tile->shape.size(), 1) - 1;
  while (axis != 0 && tile->shape[axis] == 1) --axis;
  return axis;
}

Contiguity::Contiguity(const Module& module) : ranges_(module) {
  walk(module.entry().body, [&](const Inst& inst) {
    if (repacks(inst)) return;
    ranges_.visit(inst);
    if (!inst.is(kPure) || is_token(inst.result())) return;
    if (moves_elements(inst.op)) ranges_.set(inst.result(), ranges_.of(inst.operands[0]));
    for (uint32_t bits = 1; is_tile(inst.result()) && bits <= kMostRunBits; ++bits) {
      const Pattern pattern = derive_pattern(inst, bits);
      patterns_[inst.result()][bits] = pattern;
    }
  });
}

Contiguity::Pattern Contiguity::after_broadcast(const Value* source, const Type* type, uint32_t bits) const {
  if (pattern_of(source, bits) == Pattern::Constant) return Pattern::Constant;
  bool keeps_some = false;
  bool repeats_some = false;
  for (size_t axis = type->shape.size(), inner = 1; inner < 1U << bits && axis-- != 0;
       inner *= type->shape[axis]) {
    keeps_some |= source->type->shape[axis] > 1;
    repeats_some |= source->type->shape[axis] < type->shape[axis];
  }
  return !keeps_some ? Pattern::Constant : repeats_some ? Pattern::Unknown : pattern_of(source, bits);
}

Contiguity::Pattern Contiguity::derive_pattern(const Inst& inst, uint32_t bits) const {
  const Values& x = inst.operands;
  const auto ascends = [&](size_t i) { return pattern_of(x[i], bits) == Pattern::Ascending; };
  const auto is_constant = [&](const Value* value) { return pattern_of(value, bits) == Pattern::Constant; };
  const auto is_step = [&](size_t i) { return is_constant(x[i]) && is_aligned(x[i], bits); };
  const auto given = [](bool holds, Pattern pattern) { return holds ? pattern : Pattern::Unknown; };
  if (inst.is(kComponentWise) && std::ranges::all_of(x, is_constant)) return Pattern::Constant;
  switch (inst.op) {
    case Op::Iota: return given(inst.result()->type->scalars >= 1U << bits, Pattern::Ascending);
    case Op::Reshape: return pattern_of(x[0], bits);
    case Op::Broadcast: return after_broadcast(x[0], inst.result()->type, bits);
    case Op::Convert:
    case Op::Bitcast: return given(ascends(0) && is_integer(inst.result()->scalar()), Pattern::Ascending);
    case Op::Add: return given((ascends(0) && is_step(1)) || (is_step(0) && ascends(1)), Pattern::Ascending);
    case Op::Sub: return given(ascends(0) && is_step(1), Pattern::Ascending);
    case Op::Select: return given(ascends(0) && ascends(1) && is_constant(x[2]), Pattern::Ascending);
    case Op::Lt:
    case Op::Ge: return given(ascends(0) && is_step(1), Pattern::Constant);
    case Op::Le:
    case Op::Gt: return given(is_step(0) && ascends(1), Pattern::Constant);
    default: return Pattern::Unknown;
  }
}

bool Contiguity::is_in_runs(const TileAccess& access, uint32_t bits) const {
  const std::vector<uint32_t>& shape = access.type()->shape;
  if (access.is_atomic() || access.type()->scalars < 1U << bits) return false;
  if (!access.is_view())
    return pattern_of(access.offsets(), bits) == Pattern::Ascending &&
           pattern_of(access.mask(), bits) == Pattern::Constant;
  const size_t inner = innermost_axis(access.type());
  for (size_t axis = 0; axis < inner; ++axis) {
    if (shape[axis] > 1 && !is_aligned(access.stride(axis), bits)) return false;
  }
  return shape[inner] >= 1U << bits && ranges_.of(access.stride(inner)).is_within(1, 1) &&
         is_aligned(access.offsets(), bits) && is_aligned(access.count(inner), bits);
}

}  // namespace lanework::passes

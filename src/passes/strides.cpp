#include "passes/strides.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/affine.h"
#include "passes/loops.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepest = 40;
// An and with a larger mask is assumed to keep the stride. Any other is assumed to select a position within a
// tile, which has stride zero.
constexpr Bits kWideMask = 0xFFFF;

/// Returns the larger stride, assuming that one with run-time factors is larger than a constant.
Stride larger(const Stride& a, const Stride& b) {
  return !a.is_zero() && (b.is_zero() || !a.is_known()) ? a : b;
}

}  // namespace

Strides Strides::of_workgroups(IsUniform is_uniform, uint8_t axis) {
  Strides strides;
  strides.steps_ = [axis](const Inst& input) {
    return input.input == Input::WorkgroupId && input.axis == axis;
  };
  strides.is_uniform_ = std::move(is_uniform);
  return strides;
}

Strides Strides::of_invocations(const Module& module, uint8_t axis) {
  Strides strides;
  strides.steps_ = [axis, is_flat = module.workgroup_size[axis] == 1](const Inst& input) {
    if (input.input == Input::LocalInvocationIndex) return !is_flat;
    return input.axis == axis && input.input == (is_flat ? Input::WorkgroupId : Input::LocalInvocationId);
  };
  strides.is_uniform_ = [](const Value*) { return true; };
  strides.is_within_tile_ = true;
  return strides;
}

std::optional<Stride> Strides::of(const Value* value, const Inst* loop, uint32_t depth) {
  if (value->is_constant()) return Stride{};
  if (depth == kDeepest || is_float(value->scalar()) || bits_in(value->scalar()) != 32) return std::nullopt;
  if (const auto found = known_.find({value, loop}); found != known_.end()) return found->second;

  const Inst& def = *value->def;
  std::optional<Stride> stride;
  if (value->kind == Value::Kind::Parameter) {
    stride = of_parameter(value, loop, depth + 1);
  } else if (is_affine_operation(value)) {
    stride = of_sum(def, loop, depth + 1);
  } else if (def.is(kPrimitive)) {
    stride = of_primitive(def, loop, depth + 1);
  } else if (def.op == Op::If) {
    stride = of_branches(value, loop, depth + 1);
  } else if (def.op == Op::Input) {
    stride = Stride{!loop && steps_(def) ? 1.0 : 0.0};
  } else if (def.op == Op::ArrayLength || (def.op == Op::Read && def.operands[0]->is_constant())) {
    stride = Stride{};
  }
  return known_[{value, loop}] = stride;
}

std::optional<Stride> Strides::of_parameter(const Value* parameter, const Inst* loop, uint32_t depth) {
  const Inst& own = *parameter->def;
  const Values& parameters = own.blocks[0].parameters;
  const size_t index = std::ranges::find(parameters, parameter) - parameters.begin();
  if (&own != loop) return of(own.operands[index], loop, depth);
  const std::optional<InductionVariable> variable = as_induction_variable(parameter);
  return variable && variable->op == Op::Add ? times({1}, variable->step) : std::nullopt;
}

std::optional<Stride> Strides::of_branches(const Value* result, const Inst* loop, uint32_t depth) {
  const Inst& branch = *result->def;
  const size_t index = std::ranges::find(branch.results, result) - branch.results.begin();
  std::optional<Stride> largest;
  for (const Block& block : branch.blocks) {
    if (block.terminator()->target != &branch) continue;
    const std::optional<Stride> stride = of(block.terminator()->operands[index], loop, depth);
    if (!stride) return std::nullopt;
    largest = larger(*stride, largest.value_or(Stride{}));
  }
  return largest;
}

std::optional<Stride> Strides::of_sum(const Inst& inst, const Inst* loop, uint32_t depth) {
  const auto stands_still = [&](const Value* value) {
    const std::optional<Stride> stride = of(value, loop, depth);
    return stride && stride->is_zero();
  };
  Stride total;
  for (const AffineForm::Term& term : affine_form(inst.result(), {.is_scale = stands_still}).terms) {
    if (term.factors[0] == inst.result()) return std::nullopt;  // Both factors of the product vary.
    std::optional<Stride> stride = of(term.factors[0], loop, depth);
    if (stride && stride->is_zero()) continue;
    for (size_t i = term.factors.size(); stride && --i > 0;) stride = times(*stride, term.factors[i]);
    if (!stride) return std::nullopt;
    stride->constant *= static_cast<int32_t>(term.coefficient);
    total = total.factors == stride->factors ? Stride{total.constant + stride->constant, total.factors}
                                             : larger(total, *stride);
  }
  return total;
}

std::optional<Stride> Strides::of_primitive(const Inst& inst, const Inst* loop, uint32_t depth) {
  const Value* right = inst.operands[inst.operands.size() > 1 ? 1 : 0];
  std::optional<Stride> a = of(inst.operands[0], loop, depth);
  const std::optional<Stride> b = of(right, loop, depth);
  if (!a || !b) return std::nullopt;
  if (a->is_zero() && b->is_zero()) return a;
  if (is_within_tile_ && inst.op != Op::Div && inst.op != Op::Shr) return larger(*a, *b);
  const auto spans_several = [&](Bits size) {
    return !loop && a->is_known() && 4 * std::abs(a->constant) <= static_cast<double>(size);
  };
  switch (inst.op) {
    case Op::Min:
    case Op::Max:
    case Op::Select: return larger(*a, *b);
    case Op::AssumeRange: return a;
    // `index % size` with a run-time size is the innermost coordinate of a flat index, so it keeps the
    // stride.
    // So does a constant size that spans several workgroups.
    case Op::Rem: return !right->is_constant() || spans_several(right->bits()) ? a : Stride{};
    case Op::And:
      return right->is_constant() && (right->bits() > kWideMask || (std::has_single_bit(right->bits() + 1) &&
                                                                    spans_several(right->bits() + 1)))
                 ? a
                 : Stride{};
    case Op::Div:
    case Op::Shr:
      if (!right->is_constant()) return Stride{};
      a->constant /=
          inst.op == Op::Div ? std::max<double>(right->bits(), 1) : std::ldexp(1, right->bits() % 32);
      return a;
    default: return std::nullopt;
  }
}

std::optional<Stride> Strides::times(Stride stride, const Value* factor) const {
  if (factor->is_constant()) {
    stride.constant *= static_cast<int32_t>(factor->bits());
  } else if (is_uniform_(factor)) {
    stride.factors.push_back(factor);
  } else {
    return std::nullopt;
  }
  return stride;
}

}  // namespace lanework::passes

#include "passes/cpu/strides.h"

#include <algorithm>
#include <cmath>

#include "passes/facts.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepest = 40;
// A mask with more bits than this is taken to change nothing, and one with fewer to pick a position in a
// tile.
constexpr Bits kWideMask = 0xFFFF;

}  // namespace

std::optional<Stride> Strides::of(const Value* value, const Inst* loop, uint32_t depth) {
  if (value->is_constant()) return Stride{};
  if (depth == kDeepest || is_float(value->scalar())) return std::nullopt;
  if (const auto found = known_.find({value, loop}); found != known_.end()) return found->second;

  const Inst& def = *value->def;
  std::optional<Stride> stride;
  if (value->kind == Value::Kind::Parameter) {
    stride = of_parameter(value, loop, depth + 1);
  } else if (def.is(kPrimitive)) {
    stride = of_primitive(def, loop, depth + 1);
  } else if (def.op == Op::Input) {
    stride = Stride{!loop && def.input == Input::WorkgroupId && def.axis == axis_ ? 1.0 : 0.0};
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
  const Inst* step = step_of(own, index);
  return step && step->op == Op::Add ? times({1}, step->operands[1]) : std::nullopt;
}

std::optional<Stride> Strides::of_primitive(const Inst& inst, const Inst* loop, uint32_t depth) {
  const Value* right = inst.operands[inst.operands.size() > 1 ? 1 : 0];
  std::optional<Stride> a = of(inst.operands[0], loop, depth);
  std::optional<Stride> b = of(right, loop, depth);
  if (!a || !b) return std::nullopt;
  if (a->is_zero() && b->is_zero()) return a;
  switch (inst.op) {
    case Op::Sub: b->constant = -b->constant; [[fallthrough]];
    case Op::Add:
      if (a->factors == b->factors) return Stride{a->constant + b->constant, a->factors};
      [[fallthrough]];
    case Op::Min:
    case Op::Max:
    case Op::Select: return a->is_zero() ? b : b->is_zero() || !a->is_known() ? a : b;
    case Op::Mul:
      return b->is_zero() ? times(*a, right) : a->is_zero() ? times(*b, inst.operands[0]) : std::nullopt;
    case Op::Small:
    case Op::Bitcast: return a;
    // A flat index that is split by a size moves along its innermost coordinate.
    case Op::Rem: return right->is_constant() ? Stride{} : a;
    case Op::And: return right->is_constant() && right->bits() > kWideMask ? a : Stride{};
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
  } else if (shapes_.is_uniform(factor)) {
    stride.factors.push_back(factor);
  } else {
    return std::nullopt;
  }
  return stride;
}

}  // namespace lanework::passes

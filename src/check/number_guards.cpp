#include "check/number_guards.h"

#include <set>

#include "check/numbers.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;

/// Whether its result may not be finite though its operands are.
bool may_spoil(const Inst& inst) {
  if (!computes_floats(inst)) return false;
  switch (inst.op) {
    using enum Op;
    case Neg:
    case Abs:
    case Min:
    case Max:
    case Clamp:
    case Saturate:
    case Sign:
    case Step:
    case Select:
    case Floor:
    case Ceil:
    case Trunc:
    case Round:
    case Transpose:
    case SubgroupMin:
    case SubgroupMax:
    case Unpack4x8Snorm:
    case Unpack4x8Unorm:
    case Unpack2x16Snorm:
    case Unpack2x16Unorm: return false;
    case Convert: return size_of(inst.result()->scalar()) < 4 || size_of(inst.operands[0]->scalar()) > 4;
    default: return true;
  }
}

/// Whether some of its result is not finite whenever some of an operand is not.
bool propagates(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Fma || op == Op::Dot ||
         op == Op::MatMul;
}

}  // namespace

NumberGuards::NumberGuards(Guards& guards, bool locates) : guards_(guards), locates_(locates) {
  if (!locates) find_carried(guards.builder.module().entry().body);
}

void NumberGuards::find_carried(const ir::Block& block) {
  std::set<const ir::Value*> made;  // Since the last construct, by which an invocation may have left.
  for (const Inst* inst : block.insts) {
    for (const ir::Block& inner : inst->blocks) find_carried(inner);
    if (inst->is(ir::kConstruct)) made.clear();
    if (!may_spoil(*inst)) continue;
    for (const ir::Value* operand : inst->operands)
      is_carried_[operand] |= propagates(inst->op) && made.contains(operand);
    made.insert(inst->result());
  }
}

void NumberGuards::guard(const Inst& inst) {
  if (!may_spoil(inst) || is_carried_[inst.result()]) return;
  if (locates_) return locate(inst);
  for (const Number flaw : flaws_of(inst.result())) guards_.suspect(kNotFinite, flaw);
}

std::vector<Number> NumberGuards::flaws_of(ir::Value* value) {
  if (!is_float(value->scalar())) return {};
  if (value->type->is_scalar()) {
    const Number number = guards_.number(value);
    const Number wide = size_of(number.scalar()) < 4 ? number.to(Scalar::F32) : number;
    return {sub_unfused(wide, wide).to(Scalar::F32).as(Scalar::U32)};
  }
  std::vector<Number> flaws;
  for (uint32_t i = 0; i < value->type->count; ++i) {
    for (const Number flaw : flaws_of(guards_.builder.extract(value, guards_.builder.u32(i))))
      flaws.push_back(flaw);
  }
  return flaws;
}

void NumberGuards::locate(const Inst& inst) {
  const std::vector<Number> made = flaws_of(inst.result());
  std::vector<Number> given(made.size(), guards_.u32(0));
  for (ir::Value* operand : inst.operands) {
    const std::vector<Number> flaws = flaws_of(operand);
    const bool goes_by_component = inst.is(ir::kComponentWise) && flaws.size() == made.size();
    for (size_t i = 0; i < made.size(); ++i) {
      for (const Number flaw : goes_by_component ? std::span(flaws).subspan(i, 1) : flaws)
        given[i] = given[i] | flaw;
    }
  }
  for (size_t i = 0; i < made.size(); ++i) {
    const Number all_given = inst.is(ir::kSubgroup) ? given[i](Op::SubgroupOr) : given[i];
    guards_.suspect_if((made[i] != 0) & (all_given == 0), {Kind::Nan, guards_.line()});
  }
}

}  // namespace lanework::check

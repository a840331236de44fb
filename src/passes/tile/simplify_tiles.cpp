#include <algorithm>

#include "ir/evaluate.h"
#include "ir/tiles.h"
#include "passes/rewrite.h"
#include "passes/tile/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepest = 8;

/// Whether the condition holds wherever the mask does.
bool implies(const Value* mask, const Value* condition, uint32_t depth = 0) {
  const auto does = [&](const Value* part) { return implies(part, condition, depth + 1); };
  return mask == condition ||
         (depth < kDeepest && mask->made_by(Op::And) && std::ranges::any_of(mask->def->operands, does));
}

/// Offsets that equal these wherever the mask holds. Kernels often make the others "safe", which hides that
/// the rest are consecutive.
Value* under_mask(Value* offsets, const Value* mask, Builder& builder, uint32_t depth = 0) {
  if (depth == kDeepest || !is_tile(offsets) || offsets->kind != Value::Kind::Result) return offsets;
  const Inst& inst = *offsets->def;
  if (inst.op == Op::Select && implies(mask, inst.operands[2]) && inst.operands[1]->type == offsets->type)
    return under_mask(inst.operands[1], mask, builder, depth + 1);
  if (inst.op != Op::Add && inst.op != Op::Mul && inst.op != Op::Convert) return offsets;
  Values operands;
  for (Value* operand : inst.operands) operands.push_back(under_mask(operand, mask, builder, depth + 1));
  return operands == inst.operands ? offsets : builder.emit(inst.op, offsets->type, std::move(operands));
}

/// The u32s of which a 64-bit value is the sign extension, or null.
Value* before_widening(const Value* wide, Builder& builder) {
  if (wide->is_constant()) return wide->bits() <= INT32_MAX ? builder.u32(wide->bits()) : nullptr;
  if (wide->kind != Value::Kind::Result || wide->def->operands.size() != 1) return nullptr;
  const Op op = wide->def->op;
  Value* source = wide->def->operands[0];
  const Type* type = with_scalar(wide->type, Scalar::U32);
  if (op == Op::Convert && source->scalar() == Scalar::I32) return builder.emit(Op::Bitcast, type, {source});
  if (source->scalar() != Scalar::I64 && source->scalar() != Scalar::U64) return nullptr;
  if (op == Op::Bitcast || op == Op::Convert) return before_widening(source, builder);
  Value* narrow = op == Op::Broadcast || op == Op::Reshape ? before_widening(source, builder) : nullptr;
  return narrow ? builder.emit(op, type, {narrow}) : nullptr;
}

/// cuTile widens an index and a size to compare them, which does not change their unsigned order.
void narrow_comparison(Inst& inst, Builder& builder) {
  if (!is_comparison(inst.op) || inst.operands[0]->scalar() != Scalar::U64) return;
  Value* left = before_widening(inst.operands[0], builder);
  if (Value* right = left ? before_widening(inst.operands[1], builder) : nullptr)
    inst.operands = {left, right};
}

/// Returns a simpler value for an element-wise instruction's result, or null.
Value* simpler(const Inst& inst, Module& module) {
  const Type* type = inst.result()->type;
  const auto operand = [&](size_t i) { return inst.operands[i]->type == type ? inst.operands[i] : nullptr; };
  const auto is_all = [&](size_t i, Bits bits) {
    return is_constant(before_repeating(inst.operands[i]), bits);
  };
  if (inst.op == Op::Select && (is_all(2, 0) || is_all(2, 1))) return operand(is_all(2, 0) ? 0 : 1);
  if (std::ranges::any_of(inst.operands, [](const Value* value) { return is_float(value->scalar()); }))
    return nullptr;
  if (inst.op == Op::Mul && (is_all(0, 1) || is_all(1, 1))) return operand(is_all(0, 1) ? 1 : 0);

  const bool is_reversed = inst.op == Op::Gt || inst.op == Op::Ge;
  if (!type->is_scalar() || !(inst.is(kPrimitive) || is_reversed) ||
      !std::ranges::all_of(inst.operands, &Value::is_constant))
    return nullptr;
  std::array<Bits, 3> bits{};
  std::ranges::transform(inst.operands, bits.begin(), &Value::bits);
  if (is_reversed) std::swap(bits[0], bits[1]);
  const Op op = !is_reversed ? inst.op : inst.op == Op::Gt ? Op::Lt : Op::Le;
  return module.constant(type->scalar, evaluate(op, inst.operands[0]->scalar(), type->scalar, bits));
}

/// The side that an If surely takes, if control can only fall out of its end.
Block* side_taken(Inst& inst) {
  if (inst.op != Op::If || !inst.operands[0]->is_constant()) return nullptr;
  Block& side = inst.blocks[inst.operands[0]->bits() != 0 ? 0 : 1];
  uint32_t exits = 0;
  walk(side, [&](const Inst& inner) { exits += inner.target == &inst ? 1 : 0; });
  return exits == 1 && side.terminator()->target == &inst ? &side : nullptr;
}

void visit(Inst& inst, Builder& builder, Substitution& values) {
  builder.origin = inst.origin;
  values.apply(inst.operands);
  if (const Block* side = side_taken(inst)) {
    for (Inst* inner : std::span(side->insts).first(side->insts.size() - 1)) visit(*inner, builder, values);
    for (size_t i = 0; i < inst.results.size(); ++i)
      values.set(inst.results[i], values(side->terminator()->operands[i]));
    return;
  }
  if (Value* replacement = inst.is(kComponentWise) ? simpler(inst, builder.module()) : nullptr)
    return values.set(inst.result(), replacement);
  narrow_comparison(inst, builder);
  if (TileAccess::is_one(inst) && !TileAccess(inst).is_view()) {
    const TileAccess access(inst);
    inst.operands[TileAccess::kOffsets] = under_mask(access.offsets(), access.mask(), builder);
  }
  keep(inst, builder);
  for (Block& block : inst.blocks)
    rebuild(builder.module(), block, [&](Inst& inner, Builder& at) { visit(inner, at, values); });
}

}  // namespace

void simplify_tiles(Module& module) {
  Substitution values;
  rebuild(module, module.entry().body, [&](Inst& inst, Builder& builder) { visit(inst, builder, values); });
}

}  // namespace lanework::passes

#include "passes/rewrite.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The tile before a conversion that widened it exactly, or else the tile itself.
Value* before_widening(Value* tile, Builder& builder) {
  if (tile->made_by(Op::Reshape) || tile->made_by(Op::Permute)) {
    Value* source = before_widening(tile->def->operands[0], builder);
    if (source == tile->def->operands[0]) return tile;
    Value* narrow = builder.emit(tile->def->op, with_scalar(tile->type, source->scalar()), {source});
    narrow->def->cases = tile->def->cases;
    return narrow;
  }
  Value* source = tile->made_by(Op::Convert) ? tile->def->operands[0] : tile;
  const Scalar from = source->scalar();
  const bool is_exact = size_of(tile->scalar()) == 4 && size_of(from) < 4 && from != Scalar::Bool &&
                        is_float(from) == is_float(tile->scalar());
  return is_exact ? source : tile;
}

/// An 8-bit float is multiplied as an f16, since the instructions for it keep only 14 bits of a sum.
void narrow(Inst& mma, Builder& builder, const TileTarget& target) {
  const Values wide = mma.operands;
  for (Value*& factor : std::span(mma.operands).first(2)) {
    factor = before_widening(factor, builder);
    if (is_float(factor->scalar()) && size_of(factor->scalar()) == 1)
      factor = builder.convert(factor, Scalar::F16);
  }
  if (unit_for(mma, target) <= Multiplier::Lanes && !packed_dot_for(mma, target)) mma.operands = wide;
}

}  // namespace

void narrow_factors(Module& module, const TileTarget& target) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  SideTable<Inst, bool> is_fused;
  replace_all(module, [&](Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (inst.op == Op::Mma) narrow(inst, builder, target);
    for (size_t side = 0; inst.op == Op::Add && side < 2; ++side) {
      const Inst* product = inst.operands[side]->made_by(Op::Mma);
      Value* addend = inst.operands[1 - side];
      if (!product || uses[product->result()] != 1 ||
          !is_constant(before_repeating(product->operands[2]), 0) ||
          unit_for(*product, target) <= Multiplier::Lanes || addend->type != product->result()->type)
        continue;
      is_fused[product] = true;
      Value* sum = builder.emit(Op::Mma, addend->type, {product->operands[0], product->operands[1], addend});
      sum->def->is_tf32 = product->is_tf32;
      return sum;
    }
    return std::nullopt;
  });
  replace_all(module, [&](const Inst& inst, Builder&) {
    return is_fused[&inst] ? std::optional<Value*>(nullptr) : std::nullopt;
  });
}

}  // namespace lanework::passes

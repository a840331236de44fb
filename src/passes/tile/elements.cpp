// Computes one element of a tile, from the elements of the tiles that it is made of.
#include "passes/tile/distributor.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Stands for the address of a buffer, which is aligned as any can be.
constexpr uint32_t kAddressShift = 40;

}  // namespace

Value* Distributor::element(Value* tile, const Index& index) {
  if (is_single(tile)) return cloner_.values(tile);
  // A mask that a run shares is computed once.
  if (is_in_slots(index, kRunBits) && contiguity_.is_constant_in_runs(tile) && !kept_[tile]) {
    if (const Index first = within_run(index, kRunBits, 0); first != index) return element(tile, first);
  }
  return space_.remembered(tile, index, IndexSpace::Aspect::Element, [&] {
    if (kept_[tile]) return Values{storage_.read(*kept_[tile], index)};
    const Origin outer = std::exchange(builder_.origin, tile->def->origin);
    Value* value = evaluate(*tile->def, index);
    builder_.origin = outer;
    return Values{value};
  })[0];
}

/// An element of an i64 tile modulo 2^32, as a u32. It is computed in 32 bits as far as possible.
Value* Distributor::low_half(Value* offsets, const Index& index) {
  constexpr size_t kDeepest = 200;
  if (offsets->is_constant()) return builder_.u32(offsets->bits());
  const Index own = is_single(offsets) ? Index() : index;
  return space_.remembered(offsets, own, IndexSpace::Aspect::LowHalf, [&] {
    const Inst* inst =
        offsets->kind == Value::Kind::Result && !kept_[offsets] && depth_ < kDeepest ? offsets->def : nullptr;
    const Op op = inst ? inst->op : Op::Loop;
    ++depth_;
    Value* low = nullptr;
    if (op == Op::Add || op == Op::Sub || op == Op::Mul) {
      Value* left = low_half(inst->operands[0], own);
      low = builder_.binary(op, left, low_half(inst->operands[1], own));
    } else if (moves_elements(op)) {
      low = low_half(inst->operands[0], index_in_operand(*inst, own));
    } else {
      const bool is_widened = op == Op::Convert && is_int32(inst->operands[0]->scalar());
      low = builder_.convert(element(is_widened ? inst->operands[0] : offsets, own), Scalar::U32);
    }
    --depth_;
    return Values{low};
  })[0];
}

Index Distributor::index_in_operand(const Inst& inst, const Index& index) {
  Index source = index_in_source(inst, index);
  for (size_t axis = 0; inst.op == Op::Slice && axis + 1 < inst.operands.size(); ++axis) {
    const BitRange own = bits_of_axis(inst.operands[0]->type, axis);
    const uint32_t first = own.low + bits_of_axis(inst.result()->type, axis).count();
    Value* slice = cloner_.values(inst.operands[axis + 1]);
    for (uint32_t i = 0; first + i < own.high; ++i)
      source[first + i] =
          slice->is_constant() ? Bit{nullptr, static_cast<uint32_t>(slice->bits() >> i & 1)} : Bit{slice, i};
  }
  return source;
}

/// A Bitcast that changes the size of the elements.
Value* Distributor::repack(const Inst& inst, const Index& index) {
  Value* source = inst.operands[0];
  const Scalar from = unsigned_of(source->scalar());
  const Scalar to = unsigned_of(inst.result()->scalar());
  if (size_of(to) < size_of(from)) {
    const BitRange part{0, static_cast<uint32_t>(std::countr_zero(size_of(from) / size_of(to)))};
    Value* whole = bitcast(element(source, part.removed_from(index)), from);
    Value* shift =
        builder_.binary(Op::Mul, space_.number(part.of(index)), builder_.u32(lanework::bits_in(to)));
    return builder_.convert(builder_.binary(Op::Shr, whole, shift), to);
  }
  Value* whole = module_.constant(to, 0);
  const uint32_t parts = size_of(to) / size_of(from);
  for (uint32_t part = 0; part < parts; ++part) {
    Index own;
    for (uint32_t bit = 1; bit < parts; bit *= 2) own.push_back({nullptr, (part & bit) != 0});
    own.insert(own.end(), index.begin(), index.end());
    Value* wide = builder_.convert(bitcast(element(source, own), from), to);
    whole = builder_.binary(Op::Or, whole,
                            builder_.binary(Op::Shl, wide, builder_.u32(part * lanework::bits_in(from))));
  }
  return whole;
}

Value* Distributor::evaluate(const Inst& inst, const Index& index) {
  const Type* type = inst.result()->type;
  if (moves_elements(inst.op)) return element(inst.operands[0], index_in_operand(inst, index));
  if (is_limit_test(inst) && passes_edge(inst)) return builder_.boolean(true);
  switch (inst.op) {
    case Op::Iota: return builder_.convert(space_.number(index), type->scalar);
    case Op::Table: return builder_.extract(inst.operands[0], space_.number(index));
    case Op::Address:
      return module_.constant(Scalar::I64, Bits{inst.operands[0]->variable->id + 1} << kAddressShift);
    case Op::LoadTile:
    case Op::Gather: return load(inst, index);
    case Op::StagedTile: return staged_element(inst, index);
    case Op::Concat: {
      const uint32_t top = bits_of_axis(type, inst.axis).high - 1;
      const Index own = BitRange{top, top + 1}.removed_from(index);
      if (!index[top].source) return element(inst.operands[index[top].position], own);
      Value* first = element(inst.operands[0], own);
      Value* second = element(inst.operands[1], own);
      return builder_.select(first, second,
                             builder_.binary(Op::Ne, space_.number({index[top]}), builder_.u32(0)));
    }
    default: break;
  }
  if (repacks(inst)) return bitcast(repack(inst, index), type->scalar);
  Values operands;
  for (Value* operand : inst.operands) operands.push_back(element(operand, index));
  return builder_.emit(inst.op, scalar_type(type->scalar), std::move(operands));
}

}  // namespace lanework::passes

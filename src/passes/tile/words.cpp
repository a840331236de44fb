// The words of a factor or of a staged tile. Arithmetic on 16-bit floats is done on both halves at once.
#include <algorithm>

#include "passes/tile/distributor.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr Bits kTwice = 0x10001;

bool is_on_pairs(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Mul; }

}  // namespace

const Inst* Distributor::fused_definition(const Value* tile) const {
  return tile->kind == Value::Kind::Result && !kept_[tile] && !is_single(tile) ? tile->def : nullptr;
}

/// Whether every element is sure to be exact in a 16-bit type.
bool Distributor::fits(const Value* tile, Scalar scalar) const {
  if (tile->scalar() == scalar) return true;
  if (tile->scalar() != Scalar::F32) return false;
  if (tile->is_constant()) {
    const double number = to_double(Scalar::F32, tile->bits());
    return to_double(scalar, bits_of(scalar, number)) == number;
  }
  const Inst* inst = fused_definition(tile);
  return inst && (moves_elements(inst->op) || inst->op == Op::Convert) && fits(inst->operands[0], scalar);
}

Value* Distributor::packed(const Values& parts) {
  Value* word = nullptr;
  for (uint32_t i = 0; i < parts.size(); ++i) {
    Value* wide = builder_.convert(bitcast(parts[i], unsigned_of(parts[i]->scalar())), Scalar::U32);
    word = i == 0 ? wide
                  : builder_.binary(Op::Or, word,
                                    builder_.binary(Op::Shl, wide, builder_.u32(i * 32 / parts.size())));
  }
  return word;
}

/// Two 8-bit floats as f16s. An e5m2 is the upper byte of one. An e4m3 has one exponent bit less, which is
/// set only for its NaN, and so a bias that is 8 less.
Value* Distributor::widen_pair(Value* first, Value* second) {
  const auto with = [&](Op op, Value* value, uint32_t half) {
    return builder_.binary(op, value, builder_.u32(kTwice * half));
  };
  Value* none = module_.constant(Scalar::U8, 0);
  Value* upper = packed({none, first, none, second});
  if (first->scalar() == Scalar::E5M2) return upper;
  Value* size = builder_.binary(Op::Shr, with(Op::And, upper, 0x7F00), builder_.u32(1));
  Value* if_nan = with(Op::And, with(Op::Add, size, 0x80), 0x4000);
  Value* sign = with(Op::And, upper, 0x8000);
  Value* small = builder_.binary(Op::Or, builder_.binary(Op::Or, size, if_nan), sign);
  return builder_.emit(Op::FmaPairs, small->type,
                       {module_.constant(Scalar::F16, 0), small,
                        builder_.u32(kTwice * bits_of(Scalar::F16, 256)), builder_.u32(kTwice * 0x8000)});
}

/// Two elements of a tile of floats, each rounded to a 16-bit type.
Value* Distributor::pair_of(Value* tile, Scalar scalar, const Index& first, const Index& second) {
  Index both = first;
  both.insert(both.end(), second.begin(), second.end());
  const auto aspect = scalar == Scalar::F16 ? IndexSpace::Aspect::PairOfF16 : IndexSpace::Aspect::PairOfBf16;
  return space_.remembered(tile, both, aspect,
                           [&] { return Values{compute_pair(tile, scalar, first, second)}; })[0];
}

Value* Distributor::compute_pair(Value* tile, Scalar scalar, const Index& first, const Index& second) {
  const auto twice = [&](double number) { return builder_.u32(kTwice * bits_of(scalar, number)); };
  if (tile->is_constant()) return twice(to_double(tile->scalar(), tile->bits()));
  const Inst* inst = fused_definition(tile);
  Value* source = inst && !inst->operands.empty() ? inst->operands[0] : nullptr;
  const auto is_exact = [&](const Value* operand) { return fits(operand, scalar); };
  const bool rounds_once = tile->scalar() == scalar || tile->scalar() == Scalar::F32;
  Value* type = module_.constant(scalar, 0);

  if (inst && moves_elements(inst->op))
    return pair_of(source, scalar, index_in_operand(*inst, first), index_in_operand(*inst, second));
  if (inst && inst->op == Op::Convert && rounds_once && scalar == Scalar::F16 && is_float(source->scalar()) &&
      size_of(source->scalar()) == 1)
    return widen_pair(element(source, first), element(source, second));
  if (inst && inst->op == Op::Convert && rounds_once && is_float(source->scalar()) &&
      source->scalar() != Scalar::F64)
    return pair_of(source, scalar, first, second);
  // An f32 has enough bits that rounding to it first changes nothing.
  if (inst && is_on_pairs(inst->op) && rounds_once && std::ranges::all_of(inst->operands, is_exact)) {
    Value* a = pair_of(source, scalar, first, second);
    Value* b = pair_of(inst->operands[1], scalar, first, second);
    return builder_.emit(Op::FmaPairs, a->type,
                         inst->op == Op::Mul ? Values{type, a, b, twice(-0.0)}
                                             : Values{type, b, twice(inst->op == Op::Add ? 1 : -1), a});
  }
  if (inst && tile->scalar() == scalar && repacks(*inst) && size_of(source->scalar()) == kWordBytes &&
      first[0] == Bit() && second == within_run(first, 1, 1))
    return bitcast(element(source, BitRange{0, 1}.removed_from(first)), Scalar::U32);

  Values parts{element(tile, first), element(tile, second)};
  if (tile->scalar() == scalar) return packed(parts);
  for (Value*& part : parts) part = builder_.convert(part, Scalar::F32);
  return builder_.emit(Op::PackFloats, scalar_type(Scalar::U32), {type, parts[0], parts[1]});
}

/// Packs the elements whose indices differ only from bit `low` up, as far as they fit in a u32.
Value* Distributor::word_of(Value* tile, const Index& index, uint32_t low) {
  const uint32_t bits = bits_within(kWordBytes, tile->scalar());
  const auto at = [&](uint32_t number) {
    Index own = index;
    for (uint32_t i = 0; i < bits; ++i) own[low + i] = {nullptr, number >> i & 1};
    return own;
  };
  if (bits == 1 && is_float(tile->scalar()) && target_.multiplier > Multiplier::Lanes)
    return pair_of(tile, tile->scalar(), at(0), at(1));
  Values parts;
  for (uint32_t i = 0; i < 1U << bits; ++i) parts.push_back(element(tile, at(i)));
  return packed(parts);
}

}  // namespace lanework::passes

#include "front/hlsl/intrinsics.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using Kind = Type::Kind;

Value count_bits(Call& call) {
  Emitter& emit = call.emit;
  const Op op = call.intrinsic.op;
  unify(call);
  Value x = call.inputs[0];
  if (is_short_integer(x.base())) {
    if (op == Op::CountOneBits) x = emit.with_base(x, Base::Uint16);
    x = emit.with_base(x, base_of(held_as(x.base())));
  }
  return emit.with_base(emit.apply(op, x.type, {x}), Base::Uint);
}

Value reverse_bits(Call& call) {
  Emitter& emit = call.emit;
  const Type* type = unify(call);
  if (!is_short_integer(type->base)) return emit.apply(Op::ReverseBits, type, call.inputs);
  const Value word = input_of(call, Base::Uint);
  const Value reversed = emit.apply(Op::ReverseBits, word.type, {word});
  return emit.with_base(emit.apply(Op::Shr, word.type, {reversed, emit.number(Base::Uint, 16)}), type->base);
}

/// Scalar by scalar.
template <typename Make>
Value map_scalars(Emitter& emit, const Value& value, Base result, Make make) {
  if (value.type->is(Kind::Scalar)) return make(value);
  return emit.generate(emit.types.with_base(value.type, result),
                       [&](uint32_t i) { return map_scalars(emit, emit.part(value, i), result, make); });
}

template <Base kTo>
Value reinterpret(Call& call) {
  Emitter& emit = call.emit;
  Emitter::require_number(call.inputs[0], call.intrinsic.name);
  Value x = call.inputs[0];
  if (is_literal(x.base()) && size_of(kTo) == 2)
    x = emit.with_base(x, is_float(x.base()) ? Base::Half : Base::Uint16);
  x = x.base() == Base::Bool ? emit.with_base(x, Base::Int) : emit.concrete(x);
  if (size_of(x.base()) != size_of(kTo))
    throw wrong_argument(call, x, fmt::format("{}-bit numbers", 8 * size_of(kTo)));
  if (is_float(x.base()) == is_float(kTo)) return emit.with_base(x, kTo);
  if (size_of(kTo) == 4) return emit.apply(Op::Bitcast, emit.types.with_base(x.type, kTo), {x});
  return map_scalars(emit, x, kTo, [&](const Value& scalar) {
    return is_float(kTo) ? emit.low_half(emit.with_base(scalar, Base::Uint))
                         : emit.with_base(emit.widen_bits(scalar), kTo);
  });
}

Value unpack_half(Call& call) {
  Emitter& emit = call.emit;
  return map_scalars(emit, input_of(call, Base::Uint), Base::Float, [&](const Value& word) {
    return emit.part(emit.apply(Op::Unpack2x16Float, emit.types.vector(Base::Float, 2), {word}), 0U);
  });
}

/// Direct3D rounds toward zero, so the nearest half steps back if it lies further out.
Value pack_half(Call& call) {
  Emitter& emit = call.emit;
  return map_scalars(emit, input_of(call, Base::Float), Base::Uint, [&](const Value& x) {
    const Value pair = emit.assemble(emit.types.vector(Base::Float, 2), {x, emit.zero(x.type)});
    const Value nearest = emit.apply(Op::Pack2x16Float, emit.types.numeric(Base::Uint), {pair});
    const Value rounded = emit.part(emit.apply(Op::Unpack2x16Float, pair.type, {nearest}), 0U);
    const Value size = emit.apply(Op::Abs, x.type, {x});
    const Value is_further =
        emit.apply(Op::Lt, emit.types.numeric(Base::Bool), {size, emit.apply(Op::Abs, x.type, {rounded})});
    return emit.apply(Op::Sub, nearest.type, {nearest, emit.with_base(is_further, Base::Uint)});
  });
}

template <Base kFields>
Value pack_bytes(Call& call) {
  return call.emit.apply(call.intrinsic.op, call.emit.types.numeric(Base::Uint),
                         {input_as(call, 0, kFields, {0, 4})});
}

/// Its fields are signed, though it clamps them to those of unsigned bytes.
Value pack_clamped_unsigned(Call& call) {
  const Value fields = input_as(call, 0, Base::Int, {0, 4});
  call.inputs[0] = call.emit.apply(Op::Max, fields.type, {fields, call.emit.zero(fields.type)});
  return pack_bytes<Base::Uint>(call);
}

template <Base kFields>
Value unpack_bytes(Call& call) {
  return call.emit.apply(call.intrinsic.op, call.emit.types.vector(kFields, 4),
                         {input_as(call, 0, Base::Uint)});
}

template <Base kSum>
Value dot_bytes(Call& call) {
  const Value sum = input_as(call, 2, kSum);
  const Value products = call.emit.apply(call.intrinsic.op, sum.type,
                                         {input_as(call, 0, Base::Uint), input_as(call, 1, Base::Uint)});
  return call.emit.apply(Op::Add, sum.type, {products, sum});
}

constexpr Intrinsic kIntrinsics[] = {
    {"asfloat", reinterpret<Base::Float>},
    {"asfloat16", reinterpret<Base::Half>},
    {"asint", reinterpret<Base::Int>},
    {"asint16", reinterpret<Base::Int16>},
    {"asuint", reinterpret<Base::Uint>},
    {"asuint16", reinterpret<Base::Uint16>},
    {"countbits", count_bits, Op::CountOneBits},
    {"dot4add_i8packed", dot_bytes<Base::Int>, Op::Dot4I8Packed, 3},
    {"dot4add_u8packed", dot_bytes<Base::Uint>, Op::Dot4U8Packed, 3},
    {"f16tof32", unpack_half},
    {"f32tof16", pack_half},
    {"firstbithigh", count_bits, Op::FirstLeadingBit},
    {"firstbitlow", count_bits, Op::FirstTrailingBit},
    {"pack_clamp_s8", pack_bytes<Base::Int>, Op::Pack4xI8Clamp},
    {"pack_clamp_u8", pack_clamped_unsigned, Op::Pack4xU8Clamp},
    {"pack_s8", pack_bytes<Base::Int>, Op::Pack4xI8},
    {"pack_u8", pack_bytes<Base::Uint>, Op::Pack4xU8},
    {"reversebits", reverse_bits, Op::ReverseBits},
    {"unpack_s8s16", unpack_bytes<Base::Int16>, Op::Unpack4xI8},
    {"unpack_s8s32", unpack_bytes<Base::Int>, Op::Unpack4xI8},
    {"unpack_u8u16", unpack_bytes<Base::Uint16>, Op::Unpack4xU8},
    {"unpack_u8u32", unpack_bytes<Base::Uint>, Op::Unpack4xU8},
};

}  // namespace

std::span<const Intrinsic> bit_intrinsics() { return kIntrinsics; }

}  // namespace lanework::hlsl

#include "front/hlsl/intrinsics.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using Kind = Type::Kind;

Value count_bits(Call& call) {
  const Type* type = unify(call);
  // Widen before a bit search, so that a 16-bit integer with no bit set gives a 32-bit -1.
  const Value x = call.emit.with_base(
      call.inputs[0], call.intrinsic.op == Op::CountOneBits ? type->base : widened(type->base));
  return call.emit.with_base(call.emit.apply(call.intrinsic.op, x.type, {x}), Scalar::U32);
}

Value reverse_bits(Call& call) {
  const Type* type = unify(call);
  return call.emit.apply(Op::ReverseBits, type, call.inputs);
}

/// Applies `make` to each scalar of a value.
template <typename Make>
Value map_scalars(Emitter& emit, const Value& value, Scalar result, Make make) {
  if (value.type->is(Kind::Scalar)) return make(value);
  return emit.generate(emit.types.with_base(value.type, result),
                       [&](uint32_t i) { return map_scalars(emit, emit.part(value, i), result, make); });
}

template <Scalar kTo>
Value reinterpret(Call& call) {
  Emitter& emit = call.emit;
  Emitter::require_number(call.inputs[0], call.intrinsic.name);
  Value x = call.inputs[0];
  if (is_abstract(x.base()) && size_of(kTo) == 2)
    x = emit.with_base(x, is_float(x.base()) ? Scalar::F16 : Scalar::U16);
  x = x.base() == Scalar::Bool ? emit.with_base(x, Scalar::I32) : emit.concrete(x);
  if (size_of(x.base()) != size_of(kTo))
    throw wrong_argument(call, x, fmt::format("{}-bit numbers", 8 * size_of(kTo)));
  if (is_float(x.base()) == is_float(kTo)) return emit.with_base(x, kTo);
  return emit.apply(Op::Bitcast, emit.types.with_base(x.type, kTo), {x});
}

Value join_words(Call& call) {
  Emitter& emit = call.emit;
  const Type* words = emit.types.with_base(emit.common_type(call.inputs, call.intrinsic.name), Scalar::U32);
  const Value low = emit.convert(call.inputs[0], words);
  const Value high = emit.convert(call.inputs[1], words);
  const std::function<Value(const Value&, const Value&)> join = [&](const Value& a, const Value& b) {
    const Type* result = emit.types.with_base(a.type, Scalar::F64);
    if (!result->is(Kind::Scalar))
      return emit.generate(result, [&](uint32_t i) { return join(emit.part(a, i), emit.part(b, i)); });
    return emit.apply(Op::Bitcast, result, {emit.assemble(emit.types.vector(Scalar::U32, 2), {a, b})});
  };
  return join(low, high);
}

/// Lowers `asuint(x)`, or `asuint(x, low, high)` for a double.
Value as_words(Call& call) {
  Emitter& emit = call.emit;
  if (call.outputs_given == 0) return reinterpret<Scalar::U32>(call);
  if (call.outputs_given != 2)
    throw Fault(emit.span(), "'asuint' takes one argument, or a double and two for its words");
  const Value doubles = input_of(call, Scalar::F64);
  for (const uint32_t word : {0, 1}) {
    call.outputs.push_back(map_scalars(emit, doubles, Scalar::U32, [&](const Value& x) {
      return emit.part(emit.apply(Op::Bitcast, emit.types.vector(Scalar::U32, 2), {x}), word);
    }));
  }
  return emit.nothing();
}

Value unpack_half(Call& call) {
  Emitter& emit = call.emit;
  return map_scalars(emit, input_of(call, Scalar::U32), Scalar::F32, [&](const Value& word) {
    return emit.part(emit.apply(Op::Unpack2x16Float, emit.types.vector(Scalar::F32, 2), {word}), 0U);
  });
}

/// Lowers `f32tof16`. Direct3D rounds toward zero and the IR to nearest, so subtract one ULP if the magnitude
/// was rounded up.
Value pack_half(Call& call) {
  Emitter& emit = call.emit;
  return map_scalars(emit, input_of(call, Scalar::F32), Scalar::U32, [&](const Value& x) {
    const Value pair = emit.assemble(emit.types.vector(Scalar::F32, 2), {x, emit.zero(x.type)});
    const Value nearest = emit.apply(Op::Pack2x16Float, emit.types.numeric(Scalar::U32), {pair});
    const Value rounded = emit.part(emit.apply(Op::Unpack2x16Float, pair.type, {nearest}), 0U);
    const Value size = emit.apply(Op::Abs, x.type, {x});
    const Value is_further =
        emit.apply(Op::Lt, emit.types.numeric(Scalar::Bool), {size, emit.apply(Op::Abs, x.type, {rounded})});
    return emit.apply(Op::Sub, nearest.type, {nearest, emit.with_base(is_further, Scalar::U32)});
  });
}

template <Scalar kFields>
Value pack_bytes(Call& call) {
  return call.emit.apply(call.intrinsic.op, call.emit.types.numeric(Scalar::U32),
                         {input_as(call, 0, kFields, {0, 4})});
}

/// Lowers `pack_clamp_u8`, which takes signed inputs but clamps them to [0, 255].
Value pack_clamped_unsigned(Call& call) {
  const Value fields = input_as(call, 0, Scalar::I32, {0, 4});
  call.inputs[0] = call.emit.apply(Op::Max, fields.type, {fields, call.emit.zero(fields.type)});
  return pack_bytes<Scalar::U32>(call);
}

template <Scalar kFields>
Value unpack_bytes(Call& call) {
  const Value word = input_as(call, 0, Scalar::U32);
  return call.emit.with_base(
      call.emit.apply(call.intrinsic.op, call.emit.types.vector(widened(kFields), 4), {word}), kFields);
}

template <Scalar kSum>
Value dot_bytes(Call& call) {
  const Value sum = input_as(call, 2, kSum);
  const Value products = call.emit.apply(call.intrinsic.op, sum.type,
                                         {input_as(call, 0, Scalar::U32), input_as(call, 1, Scalar::U32)});
  return call.emit.apply(Op::Add, sum.type, {products, sum});
}

constexpr Intrinsic kIntrinsics[] = {
    {"asdouble", join_words, Op::Bitcast, 2},
    {"asfloat", reinterpret<Scalar::F32>},
    {"asfloat16", reinterpret<Scalar::F16>},
    {"asint", reinterpret<Scalar::I32>},
    {"asint16", reinterpret<Scalar::I16>},
    {"asuint", as_words, Op::Bitcast, 1, 0, 2},
    {"asuint16", reinterpret<Scalar::U16>},
    {"countbits", count_bits, Op::CountOneBits},
    {"dot4add_i8packed", dot_bytes<Scalar::I32>, Op::Dot4I8Packed, 3},
    {"dot4add_u8packed", dot_bytes<Scalar::U32>, Op::Dot4U8Packed, 3},
    {"f16tof32", unpack_half},
    {"f32tof16", pack_half},
    {"firstbithigh", count_bits, Op::FirstLeadingBit},
    {"firstbitlow", count_bits, Op::FirstTrailingBit},
    {"pack_clamp_s8", pack_bytes<Scalar::I32>, Op::Pack4xI8Clamp},
    {"pack_clamp_u8", pack_clamped_unsigned, Op::Pack4xU8Clamp},
    {"pack_s8", pack_bytes<Scalar::I32>, Op::Pack4xI8},
    {"pack_u8", pack_bytes<Scalar::U32>, Op::Pack4xU8},
    {"reversebits", reverse_bits, Op::ReverseBits},
    {"unpack_s8s16", unpack_bytes<Scalar::I16>, Op::Unpack4xI8},
    {"unpack_s8s32", unpack_bytes<Scalar::I32>, Op::Unpack4xI8},
    {"unpack_u8u16", unpack_bytes<Scalar::U16>, Op::Unpack4xU8},
    {"unpack_u8u32", unpack_bytes<Scalar::U32>, Op::Unpack4xU8},
};

}  // namespace

std::span<const Intrinsic> bit_intrinsics() { return kIntrinsics; }

}  // namespace lanework::hlsl

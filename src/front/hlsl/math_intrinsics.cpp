#include <algorithm>
#include <numbers>

#include "front/hlsl/intrinsics.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using Kind = Type::Kind;

// Component-wise functions.

Value each(Call& call) {
  const Type* type = unify(call);
  return call.emit.apply(call.intrinsic.op, type, call.inputs);
}

Value same(Call& call) { return call.inputs[0]; }

bool holds_only(const ir::Constant& constant, double number) {
  const ir::Type* type = constant.type();
  if (type->is_scalar()) return to_double(type->scalar, constant.bits()) == number;
  for (uint32_t i = 0; i < type->count; ++i) {
    if (!holds_only(constant.part(i), number)) return false;
  }
  return true;
}

Value power(Call& call) {
  Emitter& emit = call.emit;
  const Type* type = unify(call);
  // DXC turns `pow(x, 2)` into `x * x`, so shaders rely on it working for a negative x.
  const bool squares = call.inputs[1].is_constant() && holds_only(call.inputs[1].ir->constant, 2);
  return squares ? emit.apply(Op::Mul, type, {call.inputs[0], call.inputs[0]})
                 : emit.apply(Op::Pow, type, call.inputs);
}

/// Lowers `lerp` as `a + t * (b - a)`. Shaders rely on `lerp(a, a, t) == a`, which Op::Mix does not
/// guarantee, since it weights both endpoints.
Value interpolate(Call& call) {
  Emitter& emit = call.emit;
  const Value given_weight = call.inputs[2];
  const Type* type = unify(call, kSingles);
  const Value weight =
      given_weight.type->is(Kind::Scalar) ? emit.with_base(given_weight, type->base) : call.inputs[2];
  const Value way = emit.apply(Op::Sub, type, {call.inputs[1], call.inputs[0]});
  return emit.apply(Op::Add, type, {call.inputs[0], emit.apply(Op::Mul, type, {weight, way})});
}

Value sign(Call& call) {
  Emitter& emit = call.emit;
  const Type* type = unify(call, ir::kNumbers);
  if (ir::info(Op::Sign).accepts(type->base))
    return emit.with_base(emit.apply(Op::Sign, type, call.inputs), Scalar::I32);
  return emit.with_base(emit.with_base(call.inputs[0], Scalar::Bool), Scalar::I32);
}

Value multiply_add(Call& call) {
  Emitter& emit = call.emit;
  const Type* type = unify(call, ir::kNumbers);
  if (is_float(type->base)) return emit.apply(Op::Fma, type, call.inputs);
  return emit.apply(Op::Add, type,
                    {emit.apply(Op::Mul, type, {call.inputs[0], call.inputs[1]}), call.inputs[2]});
}

Value reciprocal(Call& call) {
  const Type* type = unify(call, ir::kFloats);
  return call.emit.apply(Op::Div, type, {call.emit.number(type->base, 1), call.inputs[0]});
}

Value log_10(Call& call) {
  const Value log_2 = each(call);
  const Value factor = call.emit.number(log_2.base(), std::numbers::ln2 / std::numbers::ln10);
  return call.emit.apply(Op::Mul, log_2.type, {log_2, factor});
}

/// Lowers `frac`. In Direct3D the result is below 1 even for tiny negative inputs, where it would round to 1.
Value fraction(Call& call) {
  Emitter& emit = call.emit;
  const Value rounded = each(call);
  const Scalar base = rounded.base();
  const Value below_one =
      emit.convert(emit.number(base, base == Scalar::F16 ? 1 - 0x1p-11 : 1 - 0x1p-24), rounded.type);
  const Value is_one =
      emit.apply(Op::Eq, emit.types.with_base(rounded.type, Scalar::Bool), {rounded, emit.number(base, 1)});
  return emit.apply(Op::Select, rounded.type, {rounded, below_one, is_one});
}

Value float_remainder(Call& call) {
  const Type* type = unify(call, kSingles);
  return call.emit.float_remainder(call.emit.convert(call.inputs[0], type),
                                   call.emit.convert(call.inputs[1], type));
}

Value scale(Call& call) {
  Emitter& emit = call.emit;
  const Value exponent = call.inputs[1];
  const Type* type = unify(call);
  if (is_float(exponent.base()))
    return emit.apply(Op::Mul, type, {call.inputs[0], emit.apply(Op::Exp2, type, {call.inputs[1]})});
  return emit.apply(Op::Ldexp, type,
                    {call.inputs[0], emit.cast(exponent, emit.types.with_base(type, Scalar::I32))});
}

Value sine_and_cosine(Call& call) {
  const Type* type = unify(call, kSingles);
  call.outputs = {call.emit.apply(Op::Sin, type, call.inputs), call.emit.apply(Op::Cos, type, call.inputs)};
  return call.emit.nothing();
}

Value split_whole(Call& call) {
  call.outputs = {each(call)};
  const Type* type = call.outputs[0].type;
  return call.emit.apply(Op::Rem, type, {call.inputs[0], call.emit.number(type->base, 1)});
}

/// Lowers `frexp`. As in DXC, the mantissa is never negative.
Value split_exponent(Call& call) {
  Emitter& emit = call.emit;
  const Type* type = unify(call, kSingles);
  Values exponents;
  const Value fraction = emit.by_rows(type, call.inputs, [&](const Type* row, const Values& x) {
    const Type* both = emit.types.result_of_frexp(row);
    const Value parts = emit.apply(Op::Frexp, both, x);
    exponents.push_back(emit.part(parts, 1));
    return emit.part(parts, 0U);
  });
  call.outputs = {emit.gather(type, exponents)};
  return emit.apply(Op::Abs, type, {fraction});
}

/// Lowers `isnan`, `isinf` and `isfinite` by comparing the magnitude's bits with those of infinity. Unlike a
/// float comparison, this cannot be optimised away on the assumption that values are finite.
Value classify(Call& call) {
  Emitter& emit = call.emit;
  const Type* bits = emit.types.with_base(unify(call, ir::kF32), Scalar::U32);
  const Value magnitude = emit.apply(
      Op::And, bits, {emit.apply(Op::Bitcast, bits, call.inputs), emit.number(Scalar::U32, 0x7FFFFFFF)});
  return emit.apply(call.intrinsic.op, emit.types.with_base(bits, Scalar::Bool),
                    {magnitude, emit.number(Scalar::U32, 0x7F800000)});
}

Value logic(Call& call) {
  const Type* type = unify(call, ir::kBool);
  return call.emit.apply(call.intrinsic.op, type, call.inputs);
}

Value choose(Call& call) {
  Emitter& emit = call.emit;
  const Shape shape = emit.common_type(call.inputs, call.intrinsic.name)->shape;
  const Value condition =
      input_as(call, 0, Scalar::Bool, call.inputs[0].type->is(Kind::Scalar) ? Shape() : shape);
  call.inputs.erase(call.inputs.begin());
  const Values given = call.inputs;
  const Scalar base = unify(call, ir::kComparable)->base;
  const Values& arms = std::ranges::all_of(given, &Value::is_literal) ? given : call.inputs;
  return emit.select(emit.types.numeric(base, shape), arms[1], arms[0], condition);
}

// Vectors and matrices.

Value reduce_bools(Call& call) {
  Emitter& emit = call.emit;
  const Op op = call.intrinsic.op;
  const Type* result = emit.types.numeric(Scalar::Bool);
  const auto reduce = [&](const Value& x) {
    return x.type->scalars == 1 ? emit.cast(x, result) : emit.apply(op, result, {x});
  };
  const Value x = input_of(call, Scalar::Bool);
  if (!x.type->is(Kind::Matrix)) return reduce(x);
  return reduce(emit.generate(emit.types.vector(Scalar::Bool, x.type->count),
                              [&](uint32_t row) { return reduce(emit.part(x, row)); }));
}

Value dot(Emitter& emit, const Value& a, const Value& b) {
  return emit.apply(a.type->scalars == 1 ? Op::Mul : Op::Dot, emit.types.numeric(a.base()), {a, b});
}

const Type* unify_vectors(Call& call, uint32_t least) {
  const Value first = call.inputs[0];
  const Type* type = unify(call);
  if (type->is(Kind::Matrix) || type->scalars < least)
    throw wrong_argument(call, {type, nullptr, first.span}, least > 1 ? "vectors" : "scalars and vectors");
  return type;
}

Value dot_product(Call& call) {
  unify_vectors(call, 1);
  return dot(call.emit, call.inputs[0], call.inputs[1]);
}

Value dot_halves(Call& call) {
  Emitter& emit = call.emit;
  const auto widened = [&](size_t i) {
    return emit.with_base(input_as(call, i, Scalar::F16, {0, 2}), Scalar::F32);
  };
  const Value left = widened(0);
  const Value products = dot(emit, left, widened(1));
  return emit.apply(Op::Add, products.type, {products, input_as(call, 2, Scalar::F32)});
}

Value measure(Call& call) {
  const Type* type = unify_vectors(call, 1);
  return call.emit.apply(call.intrinsic.op, call.emit.types.numeric(type->base), call.inputs);
}

Value direct(Call& call) {
  const Type* type = unify_vectors(call, 2);
  return call.emit.apply(call.intrinsic.op, type, call.inputs);
}

Value normalize(Call& call) {
  const Type* type = unify_vectors(call, 1);
  if (type->scalars > 1) return direct(call);
  return call.emit.apply(Op::Div, type, {call.inputs[0], call.emit.apply(Op::Abs, type, call.inputs)});
}

Value cross(Call& call) {
  const Scalar base = call.emit.common_type(call.inputs, call.intrinsic.name)->base;
  for (size_t i = 0; i < 2; ++i) call.inputs[i] = input_as(call, i, base, {0, 3});
  return direct(call);
}

Value refract(Call& call) {
  const Value ratio = call.inputs.back();
  call.inputs.pop_back();
  const Type* type = unify_vectors(call, 2);
  call.inputs.push_back(call.emit.convert(ratio, type->element));
  return call.emit.apply(Op::Refract, type, call.inputs);
}

Value transpose(Call& call) {
  if (!call.inputs[0].type->is(Kind::Matrix)) throw wrong_argument(call, call.inputs[0], "a matrix");
  return call.emit.transpose(call.inputs[0]);
}

Value determinant(Call& call) {
  const Type* given = call.inputs[0].type;
  if (!given->is(Kind::Matrix) || given->shape.rows != given->shape.columns)
    throw wrong_argument(call, call.inputs[0], "a square matrix");
  const Type* result = call.emit.types.numeric(unify(call)->base);
  return given->scalars == 1 ? call.emit.cast(call.inputs[0], result)
                             : call.emit.apply(Op::Determinant, result, call.inputs);
}

/// Lowers `mul`. A vector is a row vector on the left, and a column vector on the right.
Value multiply(Call& call) {
  Emitter& emit = call.emit;
  Value a = call.inputs[0];
  Value b = call.inputs[1];
  if (!a.type->is(Kind::Matrix) && !b.type->is(Kind::Matrix) && a.type->kind == b.type->kind)
    return dot_product(call);
  if (!a.type->is_numeric() || !b.type->is_numeric() || a.type->is(Kind::Scalar) || b.type->is(Kind::Scalar))
    return emit.binary(Op::Mul, call.intrinsic.name, a, b);

  const Scalar base = higher_rank(common_base(emit.concrete(a).base(), emit.concrete(b).base()), Scalar::I16);
  const uint32_t inner = std::min(a.type->shape.columns, b.type->count);
  const uint32_t rows = a.type->shape.rows;
  const uint32_t columns = b.type->is(Kind::Matrix) ? b.type->shape.columns : 0;
  a = input_as(call, 0, base, {rows, inner});
  b = input_as(call, 1, base, columns != 0 ? Shape{inner, columns} : Shape{0, inner});
  const Type* result =
      emit.types.numeric(base, rows != 0 && columns != 0 ? Shape{rows, columns} : Shape{0, rows + columns});
  // IR matrices are the transposes of HLSL's, so swap the operands: (A B)' = B' A'.
  if (is_float(base) && inner > 1 && rows != 1 && columns != 1) return emit.apply(Op::MatMul, result, {b, a});

  const Value by_columns = columns != 0 ? emit.transpose(b) : b;
  Values products;
  for (uint32_t row = 0; row < std::max(rows, 1U); ++row) {
    const Value left = rows != 0 ? emit.part(a, row) : a;
    for (uint32_t column = 0; column < std::max(columns, 1U); ++column)
      products.push_back(dot(emit, left, columns != 0 ? emit.part(by_columns, column) : b));
  }
  return emit.gather(result, products);
}

constexpr Intrinsic kIntrinsics[] = {
    {"abs", each, Op::Abs},
    {"acos", each, Op::Acos},
    {"all", reduce_bools, Op::All},
    {"and", logic, Op::And, 2},
    {"any", reduce_bools, Op::Any},
    {"asin", each, Op::Asin},
    {"atan", each, Op::Atan},
    {"atan2", each, Op::Atan2, 2},
    {"ceil", each, Op::Ceil},
    {"clamp", each, Op::Clamp, 3},
    {"cos", each, Op::Cos},
    {"cosh", each, Op::Cosh},
    {"cross", cross, Op::Cross, 2},
    {"degrees", each, Op::Degrees},
    {"determinant", determinant, Op::Determinant},
    {"distance", measure, Op::Distance, 2},
    {"dot", dot_product, Op::Dot, 2},
    {"dot2add", dot_halves, Op::Dot, 3},
    {"exp", each, Op::Exp},
    {"exp2", each, Op::Exp2},
    {"faceforward", direct, Op::FaceForward, 3},
    {"floor", each, Op::Floor},
    {"fma", each, Op::Fma, 3},
    {"fmod", float_remainder, Op::Rem, 2},
    {"frac", fraction, Op::Fract},
    {"frexp", split_exponent, Op::Frexp, 1, 1},
    {"isfinite", classify, Op::Lt},
    {"isinf", classify, Op::Eq},
    {"isnan", classify, Op::Gt},
    {"ldexp", scale, Op::Ldexp, 2},
    {"length", measure, Op::Length},
    {"lerp", interpolate, Op::Mix, 3},
    {"log", each, Op::Log},
    {"log10", log_10, Op::Log2},
    {"log2", each, Op::Log2},
    {"mad", multiply_add, Op::Fma, 3},
    {"max", each, Op::Max, 2},
    {"min", each, Op::Min, 2},
    {"modf", split_whole, Op::Trunc, 1, 1},
    {"mul", multiply, Op::Dot, 2},
    {"NonUniformResourceIndex", same},
    {"normalize", normalize, Op::Normalize},
    {"or", logic, Op::Or, 2},
    {"pow", power, Op::Pow, 2},
    {"radians", each, Op::Radians},
    {"rcp", reciprocal},
    {"reflect", direct, Op::Reflect, 2},
    {"refract", refract, Op::Refract, 3},
    {"round", each, Op::Round},
    {"rsqrt", each, Op::InverseSqrt},
    {"saturate", each, Op::Saturate},
    {"select", choose, Op::Select, 3},
    {"sign", sign},
    {"sin", each, Op::Sin},
    {"sincos", sine_and_cosine, Op::Sin, 1, 2},
    {"sinh", each, Op::Sinh},
    {"smoothstep", each, Op::Smoothstep, 3},
    {"sqrt", each, Op::Sqrt},
    {"step", each, Op::Step, 2},
    {"tan", each, Op::Tan},
    {"tanh", each, Op::Tanh},
    {"transpose", transpose},
    {"trunc", each, Op::Trunc},
};

}  // namespace

std::span<const Intrinsic> math_intrinsics() { return kIntrinsics; }

}  // namespace lanework::hlsl

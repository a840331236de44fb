// A helper's body comes from `ir::expand` if HLSL evaluates that expansion with the IR's semantics. The other
// formulas are in this file.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/hlsl_words.h"
#include "ir/evaluate.h"
#include "passes/emitter.h"
#include "passes/hlsl/helpers.h"
#include "passes/hlsl/passes.h"
#include "passes/hlsl/ranges.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// Formulas, for scalars and vectors alike.

Number named(std::string_view name, Number number) {
  Emitter::value(number)->name = name;
  return number;
}

/// Replaces the divisor by 1 where HLSL's division is undefined, which gives the result that the IR defines.
Number safe_divisor(Number a, Number b) {
  Number undefined = b == 0;
  if (is_signed(a.scalar()))
    undefined = undefined | ((a == static_cast<double>(lowest_integer(a.scalar()))) & (b == -1));
  return named("divisor", choose(undefined, b.like(1), b));
}

/// HLSL's `%` is undefined for a negative operand.
Number remainder(Number a, Number b) {
  const Number divisor = safe_divisor(a, b);
  return is_unsigned(a.scalar()) ? a(Op::Rem, {divisor}) : a - a / divisor * divisor;
}

Number to_integer(Number x, Scalar kind) {
  const auto [low, high] = saturation_bounds(x.scalar(), kind);
  return choose(x == x, clamp(x.to(widened(x.scalar())), low, high).to(kind), x.constant(kind, 0));
}

/// HLSL's `ldexp` multiplies by 2^exponent, which may not be representable, so this scales in steps. A
/// downward step leaves a normal number unless the final result is zero, so there is no double rounding.
Number ldexp(Number value, Number exponent) {
  const auto power = [](Number e) { return ((e + 127) << 23).as(Scalar::F32); };
  Number x = value.to(Scalar::F32);
  for (int steps = 0; steps < 2; ++steps) {
    const Number down = choose(exponent < -126, exponent.like(-102), exponent.like(0));
    const Number part = named("part", choose(exponent > 127, exponent.like(127), down));
    x = x * power(part);
    exponent = named("rest", exponent - part);
  }
  return (x * power(clamp(exponent, -126, 127))).to(value.scalar());
}

/// HLSL's `frexp` drops the sign, and does not handle subnormals.
Values frexp(Number value) {
  const Number x = value.to(Scalar::F32);
  const Number is_tiny = named("is_tiny", abs(x) < std::numeric_limits<float>::min());
  const Number bits = named("bits", choose(is_tiny, x * 0x1p32, x).as(Scalar::U32));
  const Number field = named("field", ((bits >> 23) & 255).to(Scalar::I32));
  const Number is_special = named("is_special", (field == 0) | (field == 255));
  const Number fraction = ((bits & 0x807FFFFF) | 0x3F000000).as(Scalar::F32);
  const Number bias = choose(is_tiny, field.like(126 + 32), field.like(126));
  return {Emitter::value(choose(is_special, x, fraction).to(value.scalar())),
          Emitter::value(choose(is_special, field.like(0), field - bias))};
}

/// The nearest f16, as an f32. HLSL's `f32tof16` rounds toward zero.
Number quantize(Number x) {
  const Number power = max(x.as(Scalar::U32) & 0x7F800000, x.like(0x1p-14).as(Scalar::U32));
  const Number step = named("spacing", power.as(Scalar::F32) * 0x1p-10);
  const Number rounded = named("rounded", (x / step)(Op::Round)*step);
  return choose(abs(x) >= largest_float(Scalar::F16) + 16, x * 0x1p127, rounded);
}

/// Above 2^24, asinh and acosh use ln 2x: the 1 is negligible beside x * x, which would eventually overflow.
Number inverse_hyperbolic(Op op, Number value) {
  const Number x = value.to(Scalar::F32);
  if (op == Op::Atanh) return (0.5 * ((1 + x) / (1 - x))(Op::Log)).to(value.scalar());
  const Number a = op == Op::Asinh ? named("a", abs(x)) : x;
  const Number root = sqrt(op == Op::Asinh ? a * a + 1 : a * a - 1);
  const Number y = named("y", choose(a > 0x1p24, a(Op::Log) + std::log(2.0), (a + root)(Op::Log)));
  return (op == Op::Asinh ? choose(x < 0, -y, y) : y).to(value.scalar());
}

/// HLSL's bit intrinsics return u32, and some compilers accept no other operand type.
Number count_bits(Op op, Number value) {
  const Scalar type = value.scalar();
  if (op == Op::FirstLeadingBit && is_signed(type))
    return count_bits(op, (value ^ (value >> (bits_in(type) - 1))).to(unsigned_of(type))).to(type);
  if (op == Op::CountLeadingZeros || op == Op::CountTrailingZeros) {
    const Number bits = value.to(unsigned_of(type));
    return (op == Op::CountLeadingZeros
                ? (bits_in(type) - 1) - count_bits(Op::FirstLeadingBit, bits)
                : min(count_bits(Op::FirstTrailingBit, bits), bits.like(bits_in(type))))
        .to(type);
  }
  const Number low = value.to(Scalar::U32);
  if (bits_in(type) == 32) return low(op).to(type);
  const Number high = (value >> 32).to(Scalar::U32);
  if (op == Op::CountOneBits) return (low(op) + high(op)).to(type);
  if (op == Op::ReverseBits) return low(op).to(type) << 32 | high(op).to(type);
  const Number is_in_high = op == Op::FirstLeadingBit ? high != 0 : (low == 0) & (high != 0);
  return choose(is_in_high, high(op) + 32, low(op)).to(Scalar::I32).to(type);
}

Value* expanded(Op op, const Type* result, const Values& values, Builder& builder) {
  std::vector<const Type*> types(values.size());
  std::ranges::transform(values, types.begin(), &Value::type);
  Values parts = Emitter(builder).expand(op, result, values, types);
  return parts.size() == 1 ? parts[0] : builder.construct(result, std::move(parts));
}

Value* body_of(Op op, const Type* result, const Values& operands, Builder& builder) {
  Emitter emit(builder);
  const Number a = emit(operands.front());
  const Number b = emit(operands.back());
  switch (op) {
    case Op::Div: return Emitter::value(a / safe_divisor(a, b));
    case Op::Rem:
      return is_float(a.scalar()) ? expanded(op, result, operands, builder) : Emitter::value(remainder(a, b));
    case Op::Convert: return Emitter::value(to_integer(a, result->scalar));
    case Op::Ldexp: return Emitter::value(ldexp(a, b));
    case Op::QuantizeToF16: return Emitter::value(quantize(a));
    case Op::Frexp: return builder.construct(result, frexp(a));
    case Op::Modf: {
      const Number whole = named("whole", a(Op::Trunc));
      return builder.construct(result, {Emitter::value(sub_unfused(a, whole)), Emitter::value(whole)});
    }
    case Op::Asinh:
    case Op::Acosh:
    case Op::Atanh: return Emitter::value(inverse_hyperbolic(op, a));
    default: return expanded(op, result, operands, builder);
  }
}

// Which operations need them.

/// The HLSL name of a scalar or vector type.
std::string name_of_shape(const Type* type) {
  return std::string(hlsl_name_of(type->scalar)) + (type->is_scalar() ? "" : std::to_string(type->count));
}

Helpers::Purpose purpose_of(Op op, const Type* result, const Values& operands) {
  const std::string first = name_of_shape(operands[0]->type);
  if (op == Op::Convert || op == Op::Bitcast)
    return {first + (op == Op::Convert ? "_to_" : "_as_") + name_of_shape(result), result, {"x"}};
  if (op >= Op::Pack4x8Snorm) return {std::string(name_of(op)), result, {"x"}};
  const std::string name = std::string(name_of(op)) + "_" + first;
  if (op == Op::ExtractBits) return {name, result, {"x", "offset", "count"}};
  if (op == Op::InsertBits) return {name, result, {"x", "inserted", "offset", "count"}};
  if (op == Op::Ldexp) return {name, result, {"x", "exponent"}};
  return operands.size() == 1 ? Helpers::Purpose{name, result, {"x"}}
                              : Helpers::Purpose{name, result, {"a", "b", "t"}};
}

bool is_in_order(const Constant& low, const Constant& high) {
  const Type* type = low.type();
  if (type->is_scalar())
    return evaluate(Op::Le, type->scalar, Scalar::Bool, std::array{low.bits(), high.bits()}) != 0;
  for (uint32_t i = 0; i < type->count; ++i) {
    if (!is_in_order(low.part(i), high.part(i))) return false;
  }
  return true;
}

class BuiltinReplacer {
 public:
  explicit BuiltinReplacer(const Module& module) : ranges_(module) {}

  std::optional<Value*> operator()(const Inst& inst, Builder& builder) {
    if (!inst.is(kArithmetic)) return std::nullopt;
    if (needs_helper(inst)) return call(inst.op, inst.result()->type, inst.operands, builder);
    Value* value = in_place(inst, builder);
    return value ? std::optional(value) : std::nullopt;
  }

 private:
  bool needs_helper(const Inst& inst) const {
    const Type* from = inst.operands[0]->type;
    const Type* to = inst.result()->type;
    switch (inst.op) {
      case Op::Div: return is_integer(from->scalar) && !divides_plainly(inst);
      case Op::Rem: return is_float(from->scalar) || !divides_plainly(inst);
      case Op::Convert: return is_float(from->scalar) && is_integer(to->scalar);
      case Op::Sign: return is_float(from->scalar);  // HLSL's gives an int.
      case Op::Mix:                                  // `lerp(a, b, 1)` may not equal b.
      case Op::Fract:                                // `frac` never gives 1.
      case Op::QuantizeToF16:
      case Op::Ldexp:
      case Op::Frexp:
      case Op::Modf:
      case Op::Asinh:
      case Op::Acosh:
      case Op::Atanh:
      case Op::ExtractBits:
      case Op::InsertBits: return true;
      case Op::Pack2x16Float:
      case Op::Unpack2x16Float: return false;
      default: return inst.op >= Op::Pack4x8Snorm && inst.op <= Op::Unpack4xU8;
    }
  }

  bool divides_plainly(const Inst& inst) const {
    const Inst* input = inst.operands[1]->made_by(Op::Input);
    if (input && input->input == Input::SubgroupSize) return true;
    const ValueRange divisor = ranges_.of(inst, 1);
    return inst.op == Op::Div ? divisor.low > 0 || divisor.high < -1
                              : divisor.low > 0 && ranges_.of(inst, 0).low >= 0;
  }

  Value* call(Op op, const Type* result, const Values& operands, Builder& builder) {
    return helpers_.call(
        builder, purpose_of(op, result, operands), operands,
        [&](Builder& body, const Values& parameters) { return body_of(op, result, parameters, body); });
  }

  /// HLSL has casts only between scalars of one size, and between a double and its two words.
  Value* bitcast(Value* value, const Type* to, Builder& builder) {
    const Type* from = value->type;
    const Type* words = vector_type(Scalar::U32, 2);
    if (from == to) return value;
    const bool has_double = from->scalar == Scalar::F64 || to->scalar == Scalar::F64;
    if (has_double && from != words && to != words)
      return bitcast(bitcast(value, words, builder), to, builder);
    return has_double || from->scalars == to->scalars ? builder.emit(Op::Bitcast, to, {value})
                                                      : call(Op::Bitcast, to, {value}, builder);
  }

  /// Emits an inline replacement for the operation, or returns null if it needs none.
  Value* in_place(const Inst& inst, Builder& builder) {
    Emitter emit(builder);
    const Values& x = inst.operands;
    const Type* result = inst.result()->type;
    switch (inst.op) {
      case Op::Bitcast: return bitcast(x[0], result, builder);
      // Slang's `abs` treats an unsigned operand as signed.
      case Op::Abs: return is_unsigned(result->scalar) ? x[0] : nullptr;
      case Op::Clamp:
        if (x[1]->is_constant() && x[2]->is_constant() && is_in_order(x[1]->constant, x[2]->constant))
          return nullptr;
        return builder.binary(Op::Min, builder.binary(Op::Max, x[0], x[1]), x[2]);
      case Op::Length: return x[0]->type->is_scalar() ? builder.emit(Op::Abs, result, x) : nullptr;
      case Op::Distance:
        return x[0]->type->is_scalar() ? Emitter::value(abs(emit(x[0]) - emit(x[1]))) : nullptr;
      case Op::FaceForward:  // HLSL's gives zero if the dot product is zero.
        return Emitter::value(
            choose(emit(builder.emit(Op::Dot, result->element, {x[1], x[2]})) < 0, emit(x[0]), -emit(x[0])));
      case Op::Pack2x16Float:
        return builder.emit(inst.op, result, {call(Op::QuantizeToF16, x[0]->type, x, builder)});
      case Op::Dot4I8Packed:  // The intrinsics need Shader Model 6.4.
      case Op::Dot4U8Packed: {
        const Op unpack = inst.op == Op::Dot4I8Packed ? Op::Unpack4xI8 : Op::Unpack4xU8;
        const Type* bytes = vector_type(result->scalar, 4);
        return builder.emit(Op::Dot, result,
                            {call(unpack, bytes, {x[0]}, builder), call(unpack, bytes, {x[1]}, builder)});
      }
      default:
        const bool is_on_bits = inst.op >= Op::CountOneBits && inst.op <= Op::FirstTrailingBit;
        return is_on_bits ? Emitter::value(count_bits(inst.op, emit(x[0]))) : nullptr;
    }
  }

  const Ranges ranges_;
  Helpers helpers_;
};

}  // namespace

void replace_builtins(Module& module) { replace_all(module, BuiltinReplacer(module)); }

}  // namespace lanework::passes

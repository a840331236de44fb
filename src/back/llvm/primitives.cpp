#include "back/llvm/primitives.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>

#include "back/llvm/sse2.h"
#include "base/error.h"
#include "ir/evaluate.h"

namespace lanework::llvm {
namespace {

using ir::Op;

/// Widens f16 to f32. Without f16 hardware, LLVM scalarises every f16 operation but the four basic ones, so a
/// fence stops it from narrowing the operation again.
Val widen(Code& code, const Val& number) {
  if (number.type.bits >= 32) return number;
  const Val wide = code.cast("fpext", number, number.type.with(kF32));
  return wide.type.lanes == 0 || number.is_constant() ? wide : code.intrinsic("arithmetic.fence", {wide});
}

Val float_to_integer(Code& code, const Val& number, Scalar from, Scalar to) {
  const Val x = widen(code, number);
  const auto bound = [&](double value) {
    return constant(x.type, static_cast<int64_t>(bits_of(widened(from), value)));
  };
  const ir::SaturationBounds bounds = ir::saturation_bounds(from, to);
  const Val low = bound(bounds.low);
  const Val high = bound(bounds.high);
  const Val ordered = is_signed(to) ? code.select(code.compare("ord", x, x), x, zero(x.type)) : x;
  const Val raised = code.select(code.compare("ogt", ordered, low), ordered, low);
  return code.cast(is_signed(to) ? "fptosi" : "fptoui",
                   code.select(code.compare("olt", raised, high), raised, high), x.type.with(Ty::of(to)));
}

Val convert(Code& code, const Val& a, Scalar from, Scalar to) {
  const Ty type = a.type.with(Ty::of(to));
  const bool narrows = type.bits < a.type.bits;
  if (to == Scalar::Bool)
    return is_float(from) ? code.compare("une", widen(code, a), 0) : code.compare("ne", a, 0);
  if (is_float(from) && is_float(to))
    return code.cast(narrows ? "fptrunc" : "fpext", narrows ? a : widen(code, a), type);
  if (is_float(from)) return float_to_integer(code, a, from, to);
  if (is_float(to)) return code.cast(is_signed(from) ? "sitofp" : "uitofp", a, type);
  return code.cast(narrows ? "trunc" : is_signed(from) ? "sext" : "zext", a, type);
}

Val divide(Code& code, Op op, bool is_signed, const Val& a, const Val& b) {
  // Zero is replaced first and on its own. LLVM takes a division by a select to be undefined in all the lanes
  // that choose an arm, if that arm is a constant with a zero in any lane.
  Val divisor = code.select(code.compare("eq", b, 0), constant(b.type, 1), b);
  if (is_signed) {
    const Val overflows = code.binary("and", code.compare("eq", a, int64_t{-1} << (a.type.bits - 1)),
                                      code.compare("eq", b, -1));
    divisor = code.select(overflows, constant(b.type, 1), divisor);
  }
  if (a.type.lanes == 0 || b.is_constant() || a.type.bits == 64) {
    return code.binary(op == Op::Div ? (is_signed ? "sdiv" : "udiv") : (is_signed ? "srem" : "urem"), a,
                       divisor);
  }
  // Vector units have no integer division, but for 32-bit operands the f64 quotient truncates to the exact
  // result.
  const auto to_double = [&](const Val& x) {
    return code.cast(is_signed ? "sitofp" : "uitofp", x, x.type.with(kF64));
  };
  const Val dividend = to_double(a);
  const Val quotient =
      code.cast(is_signed ? "fptosi" : "fptoui", code.binary("fdiv", dividend, to_double(divisor)), a.type);
  return op == Op::Div ? quotient : code.binary("sub", a, code.binary("mul", quotient, divisor));
}

/// Extends the even or the odd bytes of each word to i16, giving two elements per word.
Val bytes_of(Code& code, const Val& words, bool is_signed, bool odd) {
  const Val pairs = code.cast("bitcast", words, kI16.times(2 * std::max(words.type.lanes, 1U)));
  return code.binary(is_signed ? "ashr" : "lshr", odd ? pairs : code.binary("shl", pairs, 8), 8);
}

Val packed_dot(Code& code, bool is_signed, const Val& a, const Val& b) {
  const uint32_t count = std::max(a.type.lanes, 1U);
  const auto bytes = [&](const Val& words, bool odd) {
    return code.cast("sext", bytes_of(code, words, is_signed, odd), kI32.times(2 * count));
  };
  Val sum = zero(kI32.times(count));
  for (const bool odd : {false, true}) {
    const Val left = bytes(a, odd);
    const Val products = code.binary("mul", left, bytes(b, odd));
    const Val firsts = code.pick(products, count, 0, 2);
    sum = code.binary("add", sum, code.binary("add", firsts, code.pick(products, count, 1, 2)));
  }
  return code.cast("bitcast", sum, a.type);
}

Val rounded(Code& code, Op op, const Val& x) {
  if (!code.has_fma()) return round_on_sse2(code, op, x);
  return code.intrinsic(op == Op::Round ? "roundeven" : name_of(op), {x});
}

/// Reduces each angle modulo 2π, as a double (Payne-Hanek range reduction). 1 / 2π is split into 29-bit
/// pieces, so that each product with a float is exact and its integer part can be dropped.
Val reduce_mod_two_pi(Code& code, const Val& angles) {
  constexpr std::array kPieces{0x145f306dp-31,  0x19391054p-60, 0x14fe13abp-89, 0x1d1f534dp-118,
                               0x1b81b6c5p-147, 0x5664f10p-176, 0x1c820ff2p-205};
  const auto pieces = std::bit_cast<std::array<int64_t, kPieces.size()>>(kPieces);
  code.add_global(fmt::format("@turn = private constant [{} x i64] [i64 {}]", pieces.size(),
                              fmt::join(pieces, ", i64 ")));
  const Ty wide = angles.type.with(kF64);
  const auto fraction = [&](const Val& x) { return code.binary("fsub", x, rounded(code, Op::Round, x)); };
  const Val turns = code.variable(wide);
  code.store(zero(wide), turns);
  code.for_each_bit(constant(kI32, (1 << kPieces.size()) - 1), [&](const Val& index) {
    const Val piece = code.load(kF64, code.offset({kPtr, "@turn"}, code.binary("mul", index, kF64.bytes())));
    const Val product = code.binary("fmul", code.cast("fpext", angles, wide),
                                    wide.lanes == 0 ? piece : code.splat(piece, wide.lanes));
    code.store(fraction(code.binary("fadd", fraction(product), code.load(wide, turns))), turns);
  });
  return code.binary("fmul", code.take(wide, turns), std::bit_cast<int64_t>(2 * std::numbers::pi));
}

Val reduce_angle(Code& code, Op op, const Val& angles) {
  const Val limit = constant(angles.type, std::bit_cast<uint32_t>(ir::kLargestQuickAngle));
  const Val is_large = code.compare("ogt", code.intrinsic("fabs", {angles}), limit);
  const Val usual = op == Op::ReduceAngle ? angles : constant(angles.type, INT32_MIN);
  const auto slowly = [&] {
    const Val exact = reduce_mod_two_pi(code, angles);
    Val part = code.cast("fptrunc", exact, angles.type);
    if (op == Op::ReduceAngleLow)
      part =
          code.cast("fptrunc", code.binary("fsub", exact, code.cast("fpext", part, exact.type)), angles.type);
    return Vals{code.select(is_large, part, usual)};
  };
  const Val any = code.cast("bitcast", is_large, Ty::integer(std::max(angles.type.lanes, 1U)));
  return code.choose(code.compare("eq", any, 0), [&] { return Vals{usual}; }, slowly)[0];
}

/// Computes an inexact primitive on f64 by calling the C library once per lane.
Val call_library(Code& code, Op op, const Vals& x) {
  const Ty type = x[0].type;
  if (type.lanes == 0) return code.call(type, name_of(op), x);
  Vals areas;
  for (const Val& operand : x) code.store(operand, areas.emplace_back(code.spill_area(type, areas.size())));
  code.for_each_bit(ones(Ty::integer(type.lanes)), [&](const Val& lane) {
    const Val offset = code.binary("mul", lane, kF64.bytes());
    Vals scalars;
    for (const Val& area : areas) scalars.push_back(code.load(kF64, code.offset(area, offset)));
    code.store(code.call(kF64, name_of(op), scalars), code.offset(areas[0], offset));
  });
  return code.load(type, areas[0]);
}

Val on_floats(Code& code, Op op, const Vals& x) {
  switch (op) {
    case Op::Add: return code.binary("fadd", x[0], x[1]);
    case Op::Sub:
    case Op::SubUnfused: return code.binary("fsub", x[0], x[1]);
    case Op::Mul: return code.binary("fmul", x[0], x[1]);
    case Op::Div: return code.binary("fdiv", x[0], x[1]);
    case Op::Neg: return code.value(x[0].type, "fneg {}", x[0].typed());
    case Op::Eq: return code.compare("oeq", x[0], x[1]);
    case Op::Ne: return code.compare("une", x[0], x[1]);
    case Op::Lt: return code.compare("olt", x[0], x[1]);
    case Op::Le: return code.compare("ole", x[0], x[1]);
    case Op::Min:
    case Op::Max: {
      // Avoid minnum, which may propagate a signalling NaN.
      const Val other = code.select(code.compare("uno", x[1], x[1]), x[0], x[1]);
      return code.select(code.compare(op == Op::Min ? "olt" : "ogt", x[0], other), x[0], other);
    }
    case Op::Abs: return code.intrinsic("fabs", x);
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return rounded(code, op, x[0]);
    case Op::Sqrt: return code.intrinsic("sqrt", x);
    case Op::Fma:
      return code.has_fma() || x[0].type.bits == 64 ? code.intrinsic("fma", x) : fma_on_sse2(code, x);
    case Op::ReduceAngle:
    case Op::ReduceAngleLow: return reduce_angle(code, op, x[0]);
    default: return call_library(code, op, x);
  }
}

Val on_halves(Code& code, Op op, Vals x) {
  constexpr std::array kDirect{Op::Add, Op::Sub, Op::SubUnfused, Op::Mul, Op::Div, Op::Neg, Op::Abs};
  const Ty type = x[0].type;
  if (std::ranges::find(kDirect, op) != kDirect.end()) return on_floats(code, op, x);
  for (Val& operand : x) operand = widen(code, operand);
  const Val result = on_floats(code, op, x);
  return result.type.kind == Ty::Float ? code.cast("fptrunc", result, type) : result;
}

Val on_integers(Code& code, Op op, bool is_signed, const Vals& x) {
  const auto count = [&] {
    return code.cast("zext", code.binary("and", x[1], x[0].type.bits - 1), x[0].type);
  };
  switch (op) {
    case Op::Add: return code.binary("add", x[0], x[1]);
    case Op::Sub: return code.binary("sub", x[0], x[1]);
    case Op::Mul: return code.binary("mul", x[0], x[1]);
    case Op::Div:
    case Op::Rem: return divide(code, op, is_signed, x[0], x[1]);
    case Op::Neg: return code.binary("sub", zero(x[0].type), x[0]);
    case Op::And: return code.binary("and", x[0], x[1]);
    case Op::Or: return code.binary("or", x[0], x[1]);
    case Op::Xor: return code.binary("xor", x[0], x[1]);
    case Op::Not: return code.binary("xor", x[0], -1);
    case Op::Shl: return code.binary("shl", x[0], count());
    case Op::Shr: return code.binary(is_signed ? "ashr" : "lshr", x[0], count());
    case Op::Eq: return code.compare("eq", x[0], x[1]);
    case Op::Ne: return code.compare("ne", x[0], x[1]);
    case Op::Lt: return code.compare(is_signed ? "slt" : "ult", x[0], x[1]);
    case Op::Le: return code.compare(is_signed ? "sle" : "ule", x[0], x[1]);
    case Op::Min: return code.intrinsic(is_signed ? "smin" : "umin", x);
    case Op::Max: return code.intrinsic(is_signed ? "smax" : "umax", x);
    case Op::Abs: return is_signed ? code.intrinsic("abs", {x[0], zero(kI1)}) : x[0];
    case Op::CountOneBits: return code.intrinsic("ctpop", x);
    case Op::CountLeadingZeros: return code.intrinsic("ctlz", {x[0], zero(kI1)});
    case Op::CountTrailingZeros: return code.intrinsic("cttz", {x[0], zero(kI1)});
    // Clamp, since padding lanes, which correspond to no invocation, must satisfy the range too.
    case Op::AssumeRange: return code.intrinsic("umin", {x[0], constant(x[0].type, ir::kLargestAssumed)});
    case Op::ReverseBits: return code.intrinsic("bitreverse", x);
    case Op::Dot2Bf16: {
      const auto upper = [&](const Val& word) {
        return code.cast("bitcast", word, kF32.times(word.type.lanes));
      };
      const auto product = [&](std::string_view step, int32_t operand) {
        const Val left = upper(code.binary(step, x[0], constant(x[0].type, operand)));
        return code.binary("fmul", left, upper(code.binary(step, x[1], constant(x[1].type, operand))));
      };
      const Val high = product("and", -0x10000);
      return code.binary("fadd", high, product("shl", 16));
    }
    case Op::Dot4I8Packed:
    case Op::Dot4U8Packed: return packed_dot(code, op == Op::Dot4I8Packed, x[0], x[1]);
    default: internal_error("not a primitive on integers");
  }
}

}  // namespace

Val packed_dot_on_avx2(Code& code, Op op, const Val& a, const Val& b) {
  constexpr uint32_t kLanes = 8;
  Vals parts;
  for (uint32_t first = 0; first < a.type.lanes; first += kLanes) {
    const auto products = [&](bool odd) {
      const auto bytes = [&](const Val& words) {
        return bytes_of(code, code.pick(words, kLanes, first), op == Op::Dot4I8Packed, odd);
      };
      return code.call(kI32.times(kLanes), "llvm.x86.avx2.pmadd.wd", {bytes(a), bytes(b)});
    };
    const Val even = products(false);
    parts.push_back(code.binary("add", even, products(true)));
  }
  return code.concatenate(std::move(parts));
}

// vpdpbusd multiplies unsigned bytes by signed ones. So bias one operand by 128 to flip its signedness, and
// compensate with 128 times the sum of the other operand's bytes.
Val packed_dot_on_vnni(Code& code, Op op, const Val& a, const Val& b, uint32_t register_lanes,
                       const Val& addend) {
  const Ty type = kI32.times(std::min(a.type.lanes, register_lanes));
  const Val signs = constant(type, static_cast<int32_t>(0x80808080));
  const auto add_products = [&](const Val& sum, const Val& moved, const Val& other) {
    const bool is_signed = op == Op::Dot4I8Packed;
    return code.call(type, fmt::format("llvm.x86.avx512.vpdpbusd.{}", 8 * type.bytes()),
                     {sum, is_signed ? moved : other, is_signed ? other : moved});
  };
  Vals parts;
  for (uint32_t first = 0; first < a.type.lanes; first += type.lanes) {
    const Val other = code.pick(b, type.lanes, first);
    const Val excess = add_products(zero(type), signs, other);
    const Val moved = code.binary("xor", code.pick(a, type.lanes, first), signs);
    parts.push_back(
        add_products(code.binary("sub", code.pick(addend, type.lanes, first), excess), moved, other));
  }
  return code.concatenate(std::move(parts));
}

// LLVM's intrinsic needs AVX-512 BW, which is left off. Its assembler takes the instruction regardless.
Val bf16_dot(Code& code, const Val& a, const Val& b, const Val& addend) {
  constexpr uint32_t kLanes = 16;
  Vals parts;
  for (uint32_t first = 0; first < a.type.lanes; first += kLanes) {
    parts.push_back(code.assemble(
        addend.type.times(kLanes), "vdpbf16ps $3, $2, $0", "=v,0,v,v",
        {code.pick(addend, kLanes, first), code.pick(a, kLanes, first), code.pick(b, kLanes, first)}));
  }
  return code.concatenate(std::move(parts));
}

Val mixed_packed_dot(Code& code, const Val& a, const Val& b, bool has_vnni, uint32_t register_lanes,
                     const Val& addend) {
  const Ty type = kI32.times(has_vnni ? std::min(a.type.lanes, register_lanes) : 8);
  Vals parts;
  for (uint32_t first = 0; first < a.type.lanes; first += type.lanes) {
    const Val left = code.pick(a, type.lanes, first);
    const Val right = code.pick(b, type.lanes, first);
    const Val sum = code.pick(addend, type.lanes, first);
    if (has_vnni) {
      parts.push_back(
          code.call(type, fmt::format("llvm.x86.avx512.vpdpbusd.{}", 8 * type.bytes()), {sum, left, right}));
      continue;
    }
    // The sum of two products, each at most 127 * 128 in magnitude, does not saturate.
    const auto bytes = [&](const Val& words) { return code.cast("bitcast", words, kI8.times(32)); };
    const Val pairs = code.call(kI16.times(16), "llvm.x86.avx2.pmadd.ub.sw", {bytes(left), bytes(right)});
    parts.push_back(
        code.binary("add", sum, code.call(type, "llvm.x86.avx2.pmadd.wd", {pairs, constant(pairs.type, 1)})));
  }
  return code.concatenate(std::move(parts));
}

Val divide_by_scalar(Code& code, Op op, Scalar scalar, const Val& dividends, const Val& divisor) {
  const uint32_t lanes = dividends.type.lanes;
  const auto magnitude = [&](const Val& x) { return on_integers(code, Op::Abs, scalar == Scalar::I32, {x}); };
  const Val a = magnitude(dividends);
  const Val d = code.intrinsic("umax", {magnitude(divisor), constant(kI32, 1)});
  // With m = floor((2^32 - 1) / d), the high half of a * m is the quotient or one less.
  const Val most = code.cast("uitofp", ones(kI32), kF64);
  const Val m = code.cast("fptoui", code.binary("fdiv", most, code.cast("uitofp", d, kF64)), kI32);
  const auto wide = [&](const Val& x) { return code.cast("zext", code.splat(x, lanes), kI64.times(lanes)); };
  const Val scaled = wide(a);
  const Val guess = code.cast("trunc", code.binary("lshr", code.binary("mul", scaled, wide(m)), 32), a.type);
  const Val each = code.splat(d, lanes);
  const Val rest = code.binary("sub", a, code.binary("mul", guess, each));
  Val result = op == Op::Rem
                   ? code.intrinsic("umin", {rest, code.binary("sub", rest, each)})
                   : code.binary("add", guess, code.cast("zext", code.compare("uge", rest, each), a.type));
  if (scalar == Scalar::U32) return result;
  const Val signs = op == Op::Rem ? dividends : code.binary("xor", dividends, code.splat(divisor, lanes));
  return code.select(code.compare("slt", signs, 0), code.binary("sub", zero(a.type), result), result);
}

Val emit_primitive(Code& code, Op op, Scalar operand, Scalar result, const Vals& operands) {
  if (op == Op::Select) return code.select(operands[2], operands[1], operands[0]);
  if (op == Op::Convert) return convert(code, operands[0], operand, result);
  if (op == Op::Bitcast) return code.cast("bitcast", operands[0], operands[0].type.with(Ty::of(result)));
  if (operand == Scalar::F16) return on_halves(code, op, operands);
  return is_float(operand) ? on_floats(code, op, operands)
                           : on_integers(code, op, is_signed(operand), operands);
}

}  // namespace lanework::llvm

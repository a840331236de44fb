#include "back/cuda/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <span>

#include "back/text/namer.h"
#include "base/error.h"
#include "ir/evaluate.h"

namespace lanework::cuda {
namespace {

using ir::Op;

using ir::kBool;
using ir::kF32;
constexpr ScalarSet kF16 = scalar_set(Scalar::F16);
constexpr ScalarSet kF64 = scalar_set(Scalar::F64);
constexpr ScalarSet kI32 = scalar_set(Scalar::I32);
constexpr ScalarSet kU32 = scalar_set(Scalar::U32);
constexpr ScalarSet kInt32 = kI32 | kU32;
constexpr ScalarSet kInt64 = scalar_set(Scalar::I64, Scalar::U64);
constexpr ScalarSet kSigned = scalars_where(is_signed);
constexpr ScalarSet kInts = ir::kInts;
constexpr ScalarSet kNative = kBool | kInts | kF32 | kF64;  // What C++ has operators for.
constexpr ScalarSet kAll = ir::kAny;

/// In a pattern, $0 to $9 are the operands, $T is the type of the first, $U its unsigned counterpart, and $R
/// the type of the result. In a library function's name, $f is "f" for f32 and nothing for f64.
struct Spelling {
  Op op;
  ScalarSet operand;  ///< The types of the first operand that this spelling applies to.
  std::string_view pattern;
  ScalarSet result = kAll;
};

/// The first matching entry is used. An f16 operation with no entry is computed in f32, which still gives the
/// correctly rounded result.
constexpr auto kSpellings = std::to_array<Spelling>({
    // Signed overflow is undefined in C++, so what can overflow is computed unsigned.
    {Op::Add, kSigned, "$T($U($0) + $1)"},
    {Op::Sub, kSigned, "$T($U($0) - $1)"},
    {Op::Mul, kSigned, "$T($U($0) * $1)"},
    {Op::Neg, kSigned, "$T($U() - $0)"},
    {Op::Shl, kSigned, "$T($U($0) << $1)"},
    {Op::Add, kF16, "f16_add($0, $1)"},
    {Op::Sub, kF16, "f16_sub($0, $1)"},
    {Op::Mul, kF16, "f16_mul($0, $1)"},
    {Op::Neg, kF16, "f16{u16($0.bits ^ 0x8000)}"},
    {Op::Abs, kF16, "f16{u16($0.bits & 0x7fff)}"},
    {Op::Add, kNative, "$0 + $1"},
    {Op::Sub, kNative, "$0 - $1"},
    {Op::SubUnfused, kF32, "__fsub_rn($0, $1)"},
    {Op::SubUnfused, kF64, "__dsub_rn($0, $1)"},
    {Op::SubUnfused, kF16, "f16_sub_rn($0, $1)"},
    {Op::Mul, kNative, "$0 * $1"},
    {Op::Div, kF32 | kF64, "$0 / $1"},
    {Op::Div, kInts, "quotient($0, $1)"},
    {Op::Rem, kInts, "modulo($0, $1)"},
    {Op::Neg, kNative, "-$0"},
    {Op::And, kNative, "$0 & $1"},
    {Op::Or, kNative, "$0 | $1"},
    {Op::Xor, kNative, "$0 ^ $1"},
    {Op::Not, kBool, "!$0"},
    {Op::Not, kInts, "~$0"},
    {Op::Shl, kInts, "$0 << $1"},
    {Op::Shr, kInts, "$0 >> $1"},
    {Op::Eq, kNative, "$0 == $1"},
    {Op::Ne, kNative, "$0 != $1"},
    {Op::Lt, kNative, "$0 < $1"},
    {Op::Le, kNative, "$0 <= $1"},
    {Op::Select, kAll, "$2 ? $1 : $0"},

    {Op::Convert, kF16, "max(min(to_i32(to_f32($0)), 65504), -65504)", kI32},
    {Op::Convert, kF16, "min(to_u32(to_f32($0)), 65504u)", kU32},
    {Op::Convert, kF16, "to_f32($0)", kF32},
    {Op::Convert, kF32, "to_i32($0)", kI32},
    {Op::Convert, kF32, "to_u32($0)", kU32},
    {Op::Convert, kF32 | kF64, "to_integer<$R>($0, $1, $2)", kInts},  // $1 and $2 are the bounds.
    {Op::Convert, kNative, "to_f16($0)", kF16},
    {Op::Convert, kNative, "$0 != 0", kBool},
    {Op::Convert, kInt32 | kInt64, "$R(low_half(u32($0)))", kInts & ~(kInt32 | kInt64)},
    {Op::Convert, kNative, "$R($0)"},
    {Op::Bitcast, kInts, "$R($0)", kInts},
    {Op::Bitcast, kInts, "__uint_as_float($0)", kF32},
    {Op::Bitcast, kF32, "__float_as_int($0)", kI32},
    {Op::Bitcast, kF32, "__float_as_uint($0)", kU32},
    {Op::Bitcast, kInts, "__longlong_as_double($0)", kF64},
    {Op::Bitcast, kF64, "$R(__double_as_longlong($0))"},
    {Op::Bitcast, kInts, "$R{$U($0)}"},
    {Op::Bitcast, kAll, "$R($0.bits)", kInts},
    {Op::Bitcast, kAll, "$R{$0.bits}"},

    {Op::Min, kInts, "min($0, $1)"},
    {Op::Max, kInts, "max($0, $1)"},
    {Op::Abs, kSigned, "wrapping_abs<$U>($0)"},
    {Op::Abs, kInts, "$T($0)"},
    {Op::Min, kF32 | kF64, "fmin$f($0, $1)"},
    {Op::Max, kF32 | kF64, "fmax$f($0, $1)"},
    {Op::Abs, kF32 | kF64, "fabs$f($0)"},
    {Op::Floor, kF32 | kF64, "floor$f($0)"},
    {Op::Ceil, kF32 | kF64, "ceil$f($0)"},
    {Op::Trunc, kF32 | kF64, "trunc$f($0)"},
    {Op::Round, kF32 | kF64, "rint$f($0)"},
    {Op::Fma, kF32 | kF64, "fma$f($0, $1, $2)"},
    {Op::Sqrt, kF32 | kF64, "sqrt$f($0)"},
    {Op::Ldexp, kF64, "ldexp($0, max(min($1, 2200), -2200))"},
    {Op::Ldexp, kF32, "scale_by_power_of_two($0, $1)"},
    {Op::FrexpFraction, kF32 | kF64, "frexp_fraction($0)"},
    {Op::FrexpExponent, kF32 | kF64, "frexp_exponent($0)"},

    // The hardware's approximations, where they are within WGSL's bounds; else CUDA's library.
    {Op::Exp, kF32, "__expf($0)"},
    {Op::Log2, kF32, "__log2f($0)"},
    {Op::Pow, kF32, "power($0, $1)"},
    {Op::Sin, kF32, "sine($0)"},
    {Op::Cos, kF32, "cosine($0)"},
    {Op::InverseSqrt, kF32 | kF64, "rsqrt$f($0)"},
    {Op::Exp, kF32 | kF64, "exp$f($0)"},
    {Op::Exp2, kF32 | kF64, "exp2$f($0)"},
    {Op::Log, kF32 | kF64, "log$f($0)"},
    {Op::Log2, kF32 | kF64, "log2$f($0)"},
    {Op::Pow, kF32 | kF64, "pow$f($0, $1)"},
    {Op::Sin, kF32 | kF64, "sin$f($0)"},
    {Op::Cos, kF32 | kF64, "cos$f($0)"},
    {Op::Tan, kF32 | kF64, "tan$f($0)"},
    {Op::Asin, kF32 | kF64, "asin$f($0)"},
    {Op::Acos, kF32 | kF64, "acos$f($0)"},
    {Op::Atan, kF32 | kF64, "atan$f($0)"},
    {Op::Atan2, kF32 | kF64, "atan2$f($0, $1)"},
    {Op::Sinh, kF32 | kF64, "sinh$f($0)"},
    {Op::Cosh, kF32 | kF64, "cosh$f($0)"},
    {Op::Tanh, kF32 | kF64, "tanh$f($0)"},
    {Op::Asinh, kF32 | kF64, "asinh$f($0)"},
    {Op::Acosh, kF32 | kF64, "acosh$f($0)"},
    {Op::Atanh, kF32 | kF64, "atanh$f($0)"},

    {Op::CountOneBits, kInt32, "$T(__popc($0))"},
    {Op::CountOneBits, kInt64, "$T(__popcll($0))"},
    {Op::CountLeadingZeros, kInt32, "$T(__clz($0))"},
    {Op::CountLeadingZeros, kInt64, "$T(__clzll($0))"},
    {Op::CountTrailingZeros, kInt32, "$T(__clz(__brev($0)))"},
    {Op::CountTrailingZeros, kInt64, "$T(__clzll(__brevll($0)))"},
    {Op::ReverseBits, kInt32, "$T(__brev($0))"},
    {Op::ReverseBits, kInt64, "$T(__brevll($0))"},
    {Op::Dot4I8Packed, kU32, "__dp4a(i32($0), i32($1), 0)"},
    {Op::Dot4U8Packed, kU32, "__dp4a($0, $1, 0u)"},

    // $0 is the address.
    {Op::AtomicLoad, kInts, "$T(at<volatile $T>($0))"},
    {Op::AtomicStore, kInts, "at<volatile $T>($0) = $1"},
    {Op::AtomicMin, kInts, "atomicMin(&at<$T>($0), $1)"},
    {Op::AtomicMax, kInts, "atomicMax(&at<$T>($0), $1)"},
    {Op::AtomicAdd, kInts, "$T(atomicAdd(&at<$U>($0), $U($1)))"},
    {Op::AtomicSub, kInts, "$T(atomicAdd(&at<$U>($0), $U() - $1))"},
    {Op::AtomicAnd, kInts, "$T(atomicAnd(&at<$U>($0), $U($1)))"},
    {Op::AtomicOr, kInts, "$T(atomicOr(&at<$U>($0), $U($1)))"},
    {Op::AtomicXor, kInts, "$T(atomicXor(&at<$U>($0), $U($1)))"},
    {Op::AtomicExchange, kInts, "$T(atomicExch(&at<$U>($0), $U($1)))"},
    {Op::AtomicCompareExchange, kInts, "$T(atomicCAS(&at<$U>($0), $U($1), $U($2)))"},

    // $0 is the mask of active lanes. Where values are combined, $2 combines two and $3 is the identity.
    {Op::SubgroupAdd, kInt32, "$T(REDUCE_INTEGERS(__reduce_add_sync, $0, $1, $2))"},
    {Op::SubgroupMin, kInt32, "$T(REDUCE_INTEGERS(__reduce_min_sync, $0, $1, $2))"},
    {Op::SubgroupMax, kInt32, "$T(REDUCE_INTEGERS(__reduce_max_sync, $0, $1, $2))"},
    {Op::SubgroupAnd, kInt32, "$T(REDUCE_INTEGERS(__reduce_and_sync, $0, $1, $2))"},
    {Op::SubgroupOr, kInt32, "$T(REDUCE_INTEGERS(__reduce_or_sync, $0, $1, $2))"},
    {Op::SubgroupXor, kInt32, "$T(REDUCE_INTEGERS(__reduce_xor_sync, $0, $1, $2))"},
    {Op::SubgroupAdd, kNative, "reduce($0, $1, $2)"},
    {Op::SubgroupMin, kNative, "reduce($0, $1, $2)"},
    {Op::SubgroupMax, kNative, "reduce($0, $1, $2)"},
    {Op::SubgroupAnd, kNative, "reduce($0, $1, $2)"},
    {Op::SubgroupOr, kNative, "reduce($0, $1, $2)"},
    {Op::SubgroupXor, kNative, "reduce($0, $1, $2)"},
    {Op::SubgroupMul, kNative, "reduce($0, $1, $2)"},
    {Op::SubgroupInclusiveAdd, kNative, "scan<false>($0, $1, $3, $2)"},
    {Op::SubgroupInclusiveMul, kNative, "scan<false>($0, $1, $3, $2)"},
    {Op::SubgroupExclusiveAdd, kNative, "scan<true>($0, $1, $3, $2)"},
    {Op::SubgroupExclusiveMul, kNative, "scan<true>($0, $1, $3, $2)"},
    {Op::SubgroupAll, kBool, "ballot($0, $1) == $0"},
    {Op::SubgroupAny, kBool, "ballot($0, $1) != 0"},
    {Op::SubgroupBallot, kBool, "ballot($0, $1)"},
    {Op::SubgroupElect, kBool, "lane_id() == first_lane($0)"},
    {Op::SubgroupBroadcastFirst, kF16, "f16{u16(__shfl_sync($0, u32($1.bits), first_lane($0)))}"},
    {Op::SubgroupBroadcastFirst, kNative, "__shfl_sync($0, $1, first_lane($0))"},
    {Op::SubgroupShuffle, kF16, "f16{u16(read_lane($0, u32($1.bits), $2))}"},
    {Op::SubgroupShuffle, kNative, "read_lane($0, $1, $2)"},
});

/// These forms have an explicit rounding mode, so no compiler fuses them. Division is included because it may
/// become a multiplication.
constexpr auto kStrictSpellings = std::to_array<Spelling>({
    {Op::Add, kF32, "__fadd_rn($0, $1)"},
    {Op::Sub, kF32, "__fsub_rn($0, $1)"},
    {Op::Mul, kF32, "__fmul_rn($0, $1)"},
    {Op::Div, kF32, "__fdiv_rn($0, $1)"},
    {Op::Add, kF64, "__dadd_rn($0, $1)"},
    {Op::Sub, kF64, "__dsub_rn($0, $1)"},
    {Op::Mul, kF64, "__dmul_rn($0, $1)"},
    {Op::Div, kF64, "__ddiv_rn($0, $1)"},
    {Op::Add, kF16, "f16_add_rn($0, $1)"},
    {Op::Sub, kF16, "f16_sub_rn($0, $1)"},
    {Op::Mul, kF16, "f16_mul_rn($0, $1)"},
});

std::string_view find_pattern(std::span<const Spelling> spellings, Op op, Scalar operand, Scalar result) {
  const auto found = std::ranges::find_if(spellings, [&](const Spelling& s) {
    return s.op == op && contains(s.operand, operand) && contains(s.result, result);
  });
  return found == spellings.end() ? std::string_view() : found->pattern;
}

bool is_compound(std::string_view pattern) {
  int nesting = 0;
  for (const char c : pattern) {
    if (c == '(' || c == '{') ++nesting;
    if (c == ')' || c == '}') --nesting;
    if (nesting == 0 && std::string_view(" -~!").find(c) != std::string_view::npos) return true;
  }
  return false;
}

Expression fill(std::string_view pattern, Scalar type, Scalar result,
                const std::vector<Expression>& operands) {
  ensure(!pattern.empty(), "an operation has no spelling in CUDA");
  Expression filled{.compound = is_compound(pattern)};
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      filled.text += pattern[i];
    } else if (const char letter = pattern[++i]; letter == 'f') {
      filled.text += type == Scalar::F32 ? "f" : "";
    } else if (letter > '9') {
      filled.text += name_of(letter == 'T' ? type : letter == 'U' ? unsigned_of(type) : result);
    } else {
      const std::string_view before = pattern.substr(0, i - 1);
      const std::string_view after = pattern.substr(i + 1);
      const bool is_argument = (before.ends_with('(') || before.ends_with(", ")) &&
                               (after.starts_with(')') || after.starts_with(','));
      const Expression& operand = operands.at(pattern[i] - '0');
      filled.text += is_argument ? operand.text : operand.enclosed();
    }
  }
  return filled;
}

Expression widen(const Expression& half) { return {"to_f32(" + half.text + ")"}; }
Expression narrow(const Expression& single) { return {"to_f16(" + single.text + ")"}; }

Expression apply(Op op, Scalar operand, Scalar result, std::vector<Expression> operands, bool strict) {
  std::string_view pattern = strict ? find_pattern(kStrictSpellings, op, operand, result) : "";
  if (pattern.empty()) pattern = find_pattern(kSpellings, op, operand, result);
  if (!pattern.empty() || operand != Scalar::F16) return fill(pattern, operand, result, operands);

  for (Expression& half : operands) half = widen(half);
  if (result != Scalar::F16) return apply(op, Scalar::F32, result, std::move(operands), strict);
  return narrow(apply(op, Scalar::F32, Scalar::F32, std::move(operands), strict));
}

bool is_harmless_divisor(const ir::Value& value) {
  return value.is_constant() && is_integer(value.scalar()) && value.bits() != 0 &&
         value.bits() != all_ones(value.scalar());
}

Expression float_literal(Scalar scalar, Bits bits) {
  const bool is_single = scalar == Scalar::F32;
  const double number = to_double(scalar, bits);
  if (number != 0 && !(is_single ? std::isnormal(to_float(scalar, bits)) : std::isnormal(number)))
    return {is_single ? fmt::format("__uint_as_float({:#x})", bits)
                      : fmt::format("__longlong_as_double({:#x}ull)", bits)};
  const std::string digits =
      is_single ? fmt::format("{}", to_float(scalar, bits)) : fmt::format("{}", number);
  return {digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + (is_single ? "f" : ""),
          std::signbit(number)};
}

}  // namespace

Expression literal(Scalar scalar, Bits bits) {
  if (scalar == Scalar::Bool) return {bits != 0 ? "true" : "false"};
  if (contains(kF32 | kF64, scalar)) return float_literal(scalar, bits);
  if (is_float(scalar)) return {fmt::format("{}{{{:#x}}}", name_of(scalar), bits)};
  if (scalar == Scalar::U32) return {bits > 0xffff ? fmt::format("{:#x}u", bits) : fmt::format("{}u", bits)};
  if (scalar != Scalar::I32 || bits == sign_bit(scalar))
    return {fmt::format("{}({:#x}u)", name_of(scalar), bits)};
  return {fmt::format("{}", to_integer(scalar, bits)), to_integer(scalar, bits) < 0};
}

Expression primitive(const ir::Inst& inst, std::vector<Expression> operands, bool strict) {
  const Scalar operand = inst.operands.front()->scalar();
  const Scalar result = inst.result()->scalar();
  const ir::Value& last = *inst.operands.back();
  if ((inst.op == Op::Convert || inst.op == Op::Bitcast) && operand == result) return operands.front();
  if ((inst.op == Op::Div || inst.op == Op::Rem) && is_harmless_divisor(last)) {
    return fill(inst.op == Op::Div ? "$0 / $1" : "$0 % $1", operand, result, operands);
  }
  if (inst.op == Op::Shl || inst.op == Op::Shr) {
    operands[1] = last.is_constant()
                      ? literal(Scalar::I32, last.bits() % bits_in(operand))
                      : Expression{fmt::format("{} % {}", operands[1].enclosed(), bits_in(operand)), true};
  }
  if (inst.op == Op::Convert && contains(kF32 | kF64, operand) && is_integer(result)) {
    const auto [low, high] = ir::saturation_bounds(operand, result);
    for (const double bound : {low, high}) operands.push_back(literal(operand, bits_of(operand, bound)));
  }
  return apply(inst.op, operand, result, std::move(operands), strict);
}

Expression atomic(const ir::Inst& inst, const std::vector<Expression>& operands) {
  const Scalar type = type_of_atomic(inst)->scalar;
  return fill(find_pattern(kSpellings, inst.op, type, type), type, type, operands);
}

Expression subgroup_operation(const ir::Inst& inst, std::vector<Expression> operands,
                              std::string_view active) {
  const Scalar type = inst.operands.empty() ? Scalar::Bool : inst.operands.front()->scalar();
  operands.insert(operands.begin(), Expression{std::string(active)});
  const std::optional<Op> combiner = ir::combiner_of(inst.op);
  if (!combiner || type == Scalar::Bool)
    return fill(find_pattern(kSpellings, inst.op, type, type), type, type, operands);

  // f16 values are shuffled as f32 and rounded at each step. No step may fuse, or the lanes would disagree.
  const bool is_half = type == Scalar::F16;
  const Scalar carrier = is_half ? Scalar::F32 : type;
  Expression combined = apply(*combiner, carrier, carrier, {{"a"}, {"b"}}, /*strict=*/true);
  if (is_half) {
    combined = widen(narrow(combined));
    operands[1] = widen(operands[1]);
  }
  operands.push_back({fmt::format("[]({0} a, {0} b) {{ return {1}; }}", name_of(carrier), combined.text)});
  operands.push_back(literal(carrier, ir::identity_of(*combiner, carrier)));
  const Expression result =
      fill(find_pattern(kSpellings, inst.op, carrier, carrier), carrier, carrier, operands);
  return is_half ? narrow(result) : result;
}

bool is_called_by_expressions(std::string_view name) {
  static const std::set<std::string, std::less<>> kCalled = [] {
    std::set<std::string, std::less<>> called;
    for (const Spelling& spelling : kSpellings) {
      for (const Scalar type : {Scalar::F32, Scalar::F64}) {
        const Expression call = fill(spelling.pattern, type, type, std::vector(4, Expression{"0"}));
        for (const std::string_view word : text::words_of(call.text)) called.emplace(word);
      }
    }
    return called;
  }();
  return kCalled.contains(name);
}

}  // namespace lanework::cuda

#include "back/cuda/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <unordered_set>

#include "back/text/namer.h"
#include "base/error.h"

namespace lanework::cuda {
namespace {

using ir::Op;
using ir::Scalar;

constexpr uint8_t kBool = ir::kBool;
constexpr uint8_t kF32 = ir::kF32;
constexpr uint8_t kF16 = 1 << int(Scalar::F16);
constexpr uint8_t kI32 = 1 << int(Scalar::I32);
constexpr uint8_t kU32 = 1 << int(Scalar::U32);
constexpr uint8_t kInts = kI32 | kU32;
constexpr uint8_t kNative = kBool | kInts | kF32;  // What C++ has operators for.
constexpr uint8_t kAll = kNative | kF16;

/// In a pattern, $0 to $9 are the operands and $T is the type of the first.
struct Spelling {
  Op op;
  uint8_t operand;  ///< The kinds of first operand that it applies to.
  std::string_view pattern;
  uint8_t result = kAll;
};

/// The first that applies is taken. An f16 operation with none goes through f32, which rounds it rightly.
constexpr auto kSpellings = std::to_array<Spelling>({
    // Signed overflow is undefined in C++, so what can overflow is computed unsigned.
    {Op::Add, kI32, "i32(u32($0) + $1)"},
    {Op::Sub, kI32, "i32(u32($0) - $1)"},
    {Op::Mul, kI32, "i32(u32($0) * $1)"},
    {Op::Neg, kI32, "i32(0u - $0)"},
    {Op::Shl, kI32, "i32(u32($0) << $1)"},
    {Op::Add, kF16, "f16_add($0, $1)"},
    {Op::Sub, kF16, "f16_sub($0, $1)"},
    {Op::Mul, kF16, "f16_mul($0, $1)"},
    {Op::Neg, kF16, "f16{u16($0.bits ^ 0x8000)}"},
    {Op::Abs, kF16, "f16{u16($0.bits & 0x7fff)}"},
    {Op::Add, kNative, "$0 + $1"},
    {Op::Sub, kNative, "$0 - $1"},
    {Op::SubUnfused, kF32, "__fsub_rn($0, $1)"},
    {Op::SubUnfused, kF16, "f16_sub_rn($0, $1)"},
    {Op::Mul, kNative, "$0 * $1"},
    {Op::Div, kF32, "$0 / $1"},
    {Op::Div, kInts, "quotient($0, $1)"},
    {Op::Rem, kInts, "modulo($0, $1)"},
    {Op::Neg, kNative, "-$0"},
    {Op::And, kNative, "$0 & $1"},
    {Op::Or, kNative, "$0 | $1"},
    {Op::Xor, kNative, "$0 ^ $1"},
    {Op::Not, kBool, "!$0"},
    {Op::Not, kInts, "~$0"},
    {Op::Shl, kU32, "$0 << $1"},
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
    {Op::Convert, kNative, "to_f16($0)", kF16},
    {Op::Convert, kNative, "f32($0)", kF32},
    {Op::Convert, kNative, "i32($0)", kI32},
    {Op::Convert, kNative, "u32($0)", kU32},
    {Op::Convert, kNative, "$0 != 0", kBool},
    {Op::Bitcast, kF16, "u32($0.bits)", kU32},
    {Op::Bitcast, kInts, "f16{u16($0)}", kF16},
    {Op::Bitcast, kInts, "__uint_as_float($0)", kF32},
    {Op::Bitcast, kInts, "i32($0)", kI32},
    {Op::Bitcast, kInts, "u32($0)", kU32},
    {Op::Bitcast, kF32, "__float_as_int($0)", kI32},
    {Op::Bitcast, kF32, "__float_as_uint($0)", kU32},

    {Op::Min, kInts, "min($0, $1)"},
    {Op::Max, kInts, "max($0, $1)"},
    {Op::Abs, kI32, "wrapping_abs($0)"},
    {Op::Abs, kU32, "u32($0)"},
    {Op::Min, kF32, "fminf($0, $1)"},
    {Op::Max, kF32, "fmaxf($0, $1)"},
    {Op::Abs, kF32, "fabsf($0)"},
    {Op::Floor, kF32, "floorf($0)"},
    {Op::Ceil, kF32, "ceilf($0)"},
    {Op::Trunc, kF32, "truncf($0)"},
    {Op::Round, kF32, "rintf($0)"},
    {Op::Fma, kF32, "fmaf($0, $1, $2)"},
    {Op::Sqrt, kF32, "sqrtf($0)"},
    {Op::Ldexp, kF32, "scale_by_power_of_two($0, $1)"},
    {Op::FrexpFraction, kF32, "frexp_fraction($0)"},
    {Op::FrexpExponent, kF32, "frexp_exponent($0)"},

    // The hardware's approximations, where they are within WGSL's bounds; else CUDA's library.
    {Op::InverseSqrt, kF32, "rsqrtf($0)"},
    {Op::Exp, kF32, "__expf($0)"},
    {Op::Exp2, kF32, "exp2f($0)"},
    {Op::Log, kF32, "logf($0)"},
    {Op::Log2, kF32, "__log2f($0)"},
    {Op::Pow, kF32, "power($0, $1)"},
    {Op::Sin, kF32, "sine($0)"},
    {Op::Cos, kF32, "cosine($0)"},
    {Op::Tan, kF32, "tanf($0)"},
    {Op::Asin, kF32, "asinf($0)"},
    {Op::Acos, kF32, "acosf($0)"},
    {Op::Atan, kF32, "atanf($0)"},
    {Op::Atan2, kF32, "atan2f($0, $1)"},
    {Op::Sinh, kF32, "sinhf($0)"},
    {Op::Cosh, kF32, "coshf($0)"},
    {Op::Tanh, kF32, "tanhf($0)"},
    {Op::Asinh, kF32, "asinhf($0)"},
    {Op::Acosh, kF32, "acoshf($0)"},
    {Op::Atanh, kF32, "atanhf($0)"},

    {Op::CountOneBits, kInts, "$T(__popc($0))"},
    {Op::CountLeadingZeros, kInts, "$T(__clz($0))"},
    {Op::CountTrailingZeros, kInts, "$T(__clz(__brev($0)))"},
    {Op::ReverseBits, kInts, "$T(__brev($0))"},
    {Op::Dot4I8Packed, kU32, "__dp4a(i32($0), i32($1), 0)"},
    {Op::Dot4U8Packed, kU32, "__dp4a($0, $1, 0u)"},

    // $0 is the address.
    {Op::AtomicLoad, kInts, "$T(at<volatile $T>($0))"},
    {Op::AtomicStore, kInts, "at<volatile $T>($0) = $1"},
    {Op::AtomicAdd, kInts, "atomicAdd(&at<$T>($0), $1)"},
    {Op::AtomicSub, kInts, "atomicAdd(&at<$T>($0), $T(0u - $1))"},
    {Op::AtomicMin, kInts, "atomicMin(&at<$T>($0), $1)"},
    {Op::AtomicMax, kInts, "atomicMax(&at<$T>($0), $1)"},
    {Op::AtomicAnd, kInts, "atomicAnd(&at<$T>($0), $1)"},
    {Op::AtomicOr, kInts, "atomicOr(&at<$T>($0), $1)"},
    {Op::AtomicXor, kInts, "atomicXor(&at<$T>($0), $1)"},
    {Op::AtomicExchange, kInts, "atomicExch(&at<$T>($0), $1)"},
    {Op::AtomicCompareExchange, kInts, "atomicCAS(&at<$T>($0), $1, $2)"},

    // $0 is the mask of active lanes. Where values are combined, $2 combines two and $3 is the identity.
    {Op::SubgroupAdd, kInts, "$T(REDUCE_INTEGERS(__reduce_add_sync, $0, $1, $2))"},
    {Op::SubgroupMin, kInts, "$T(REDUCE_INTEGERS(__reduce_min_sync, $0, $1, $2))"},
    {Op::SubgroupMax, kInts, "$T(REDUCE_INTEGERS(__reduce_max_sync, $0, $1, $2))"},
    {Op::SubgroupAnd, kInts, "$T(REDUCE_INTEGERS(__reduce_and_sync, $0, $1, $2))"},
    {Op::SubgroupOr, kInts, "$T(REDUCE_INTEGERS(__reduce_or_sync, $0, $1, $2))"},
    {Op::SubgroupXor, kInts, "$T(REDUCE_INTEGERS(__reduce_xor_sync, $0, $1, $2))"},
    {Op::SubgroupAdd, kF32, "reduce($0, $1, $2)"},
    {Op::SubgroupMin, kF32, "reduce($0, $1, $2)"},
    {Op::SubgroupMax, kF32, "reduce($0, $1, $2)"},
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

/// Forms that name their rounding, which no compiler fuses. A division may become a multiplication.
constexpr auto kStrictSpellings = std::to_array<Spelling>({
    {Op::Add, kF32, "__fadd_rn($0, $1)"},
    {Op::Sub, kF32, "__fsub_rn($0, $1)"},
    {Op::Mul, kF32, "__fmul_rn($0, $1)"},
    {Op::Div, kF32, "__fdiv_rn($0, $1)"},
    {Op::Add, kF16, "f16_add_rn($0, $1)"},
    {Op::Sub, kF16, "f16_sub_rn($0, $1)"},
    {Op::Mul, kF16, "f16_mul_rn($0, $1)"},
});

std::string_view find_pattern(std::span<const Spelling> spellings, Op op, Scalar operand, Scalar result) {
  const auto found = std::ranges::find_if(spellings, [&](const Spelling& s) {
    return s.op == op && (s.operand >> int(operand) & 1) != 0 && (s.result >> int(result) & 1) != 0;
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

Expression fill(std::string_view pattern, Scalar type, const std::vector<Expression>& operands) {
  ensure(!pattern.empty(), "an operation has no spelling in CUDA");
  Expression filled{.compound = is_compound(pattern)};
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      filled.text += pattern[i];
    } else if (pattern[++i] == 'T') {
      filled.text += ir::name_of(type);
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
  if (!pattern.empty() || operand != Scalar::F16) return fill(pattern, operand, operands);

  for (Expression& half : operands) half = widen(half);
  if (result != Scalar::F16) return apply(op, Scalar::F32, result, std::move(operands), strict);
  return narrow(apply(op, Scalar::F32, Scalar::F32, std::move(operands), strict));
}

bool is_harmless_divisor(const ir::Value& value) {
  return value.is_constant() && ir::is_integer(value.scalar()) && value.bits() != 0 &&
         value.bits() != UINT32_MAX;
}

/// The primitive with which a subgroup operation combines values, or the operation itself if it combines
/// none.
Op combiner_of(Op op) {
  switch (op) {
    case Op::SubgroupAdd:
    case Op::SubgroupInclusiveAdd:
    case Op::SubgroupExclusiveAdd: return Op::Add;
    case Op::SubgroupMul:
    case Op::SubgroupInclusiveMul:
    case Op::SubgroupExclusiveMul: return Op::Mul;
    case Op::SubgroupMin: return Op::Min;
    case Op::SubgroupMax: return Op::Max;
    case Op::SubgroupAnd: return Op::And;
    case Op::SubgroupOr: return Op::Or;
    case Op::SubgroupXor: return Op::Xor;
    default: return op;
  }
}

Expression float_literal(uint32_t bits) {
  const auto number = std::bit_cast<float>(bits);
  if (number != 0 && !std::isnormal(number)) return {fmt::format("__uint_as_float({:#x})", bits)};
  const std::string digits = fmt::format("{}", number);
  return {digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f"), std::signbit(number)};
}

}  // namespace

Expression literal(Scalar scalar, ir::Bits bits) {
  const auto word = static_cast<uint32_t>(bits);
  switch (scalar) {
    case Scalar::Bool: return {word != 0 ? "true" : "false"};
    case Scalar::U32: return {word > 0xffff ? fmt::format("{:#x}u", word) : fmt::format("{}u", word)};
    case Scalar::I32:
      if (word == 0x80000000) return {"i32(0x80000000u)"};
      return {std::to_string(static_cast<int32_t>(word)), static_cast<int32_t>(word) < 0};
    case Scalar::F32: return float_literal(word);
    case Scalar::F16: return {fmt::format("f16{{{:#x}}}", word)};
    default: internal_error("an abstract number reached the CUDA back end");
  }
}

Expression primitive(const ir::Inst& inst, std::vector<Expression> operands, bool strict) {
  const Scalar operand = inst.operands.front()->scalar();
  const Scalar result = inst.result()->scalar();
  const ir::Value& last = *inst.operands.back();
  if ((inst.op == Op::Convert || inst.op == Op::Bitcast) && operand == result) return operands.front();
  if ((inst.op == Op::Div || inst.op == Op::Rem) && is_harmless_divisor(last)) {
    return fill(inst.op == Op::Div ? "$0 / $1" : "$0 % $1", operand, operands);
  }
  if (inst.op == Op::Shl || inst.op == Op::Shr) {
    operands[1] =
        last.is_constant() ? literal(Scalar::I32, last.bits() % 32) : fill("$1 % 32", operand, operands);
  }
  return apply(inst.op, operand, result, std::move(operands), strict);
}

Expression atomic(const ir::Inst& inst, const std::vector<Expression>& operands) {
  const Scalar type = (inst.results.empty() ? inst.operands.back() : inst.result())->scalar();
  return fill(find_pattern(kSpellings, inst.op, type, type), type, operands);
}

Expression subgroup_operation(const ir::Inst& inst, std::vector<Expression> operands,
                              std::string_view active) {
  const Scalar type = inst.operands.empty() ? Scalar::Bool : inst.operands.front()->scalar();
  operands.insert(operands.begin(), Expression{std::string(active)});
  const Op combiner = combiner_of(inst.op);
  if (combiner == inst.op) return fill(find_pattern(kSpellings, inst.op, type, type), type, operands);

  // Halves travel between lanes as f32, rounded at each step. No step may fuse, or the lanes would disagree.
  const bool is_half = type == Scalar::F16;
  const Scalar carrier = is_half ? Scalar::F32 : type;
  Expression combined = apply(combiner, carrier, carrier, {{"a"}, {"b"}}, /*strict=*/true);
  if (is_half) {
    combined = widen(narrow(combined));
    operands[1] = widen(operands[1]);
  }
  operands.push_back(
      {fmt::format("[]({0} a, {0} b) {{ return {1}; }}", ir::name_of(carrier), combined.text)});
  operands.push_back(literal(carrier, ir::bits_of(carrier, combiner == Op::Mul ? 1.0 : -0.0)));
  const Expression result = fill(find_pattern(kSpellings, inst.op, carrier, carrier), carrier, operands);
  return is_half ? narrow(result) : result;
}

bool is_called_by_expressions(std::string_view name) {
  static const std::unordered_set<std::string_view> kCalled = [] {
    std::unordered_set<std::string_view> called;
    for (const Spelling& spelling : kSpellings) {
      for (const std::string_view word : text::words_of(spelling.pattern)) called.insert(word);
    }
    return called;
  }();
  return kCalled.contains(name);
}

}  // namespace lanework::cuda

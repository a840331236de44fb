// Expressions of any type. None is a constant expression, since WGSL rejects many of those that overflow.
#include <algorithm>
#include <utility>

#include "random/writer.h"

namespace lanework::random {
namespace {

constexpr uint8_t kScalar = Type::kScalar;
constexpr uint8_t kVector = Type::kVector;
constexpr uint8_t kMatrix = Type::kMatrix;
constexpr uint8_t kPlain = kScalar | kVector;

/// Expression templates, separated by `;`. For a result of type T, a letter after `$` stands for:
///   T        an expression of type T
///   S        an expression of T's scalar type
///   N        T's name
///   L        a nonzero literal of type T
///   B I U F  an expression of T's shape in bool, i32, u32 or f32
///   X        an expression of T's shape in some numeric type
///   b i u    a scalar expression of bool, i32 or u32
///   V        a vector of T's scalar type
///   W        a vector of bool
///   H        literal shift counts
///   Q        a literal below 4
///   M        a square matrix of T's scalar type
///   Z        zero, in the type of F
/// A digit before the letter asks for that many components.
struct Operations {
  uint8_t scalars;
  uint8_t kinds;
  uint32_t weight;
  std::string_view patterns;
  uint8_t needs = 0;        ///< Scalars that the program must have.
  uint32_t components = 0;  ///< The result's component count, or 0 for any.
};

// Adding zero normalises the sign of a zero from `min` or `max`, and `max` with a number removes a NaN.
constexpr Operations kOperations[] = {
    {kNumbers, kPlain, 30, "($T + $T);($T - $T);($T * $T);($T + $L);($L - $T);($T * $L);($T * $S);($S + $T)"},
    {kNumbers, kPlain, 8, "($T / $T);($T / $L);($L / $T);($T % $T);($T % $L);abs($T)"},
    {kNumbers | kBool, kPlain, 12, "select($T, $T, $B);select($T, $L, $b);$N($X);$N($X);$N($B)"},
    {kI32 | kFloats, kPlain, 3, "(-$T);sign($T)"},
    {kNumbers, kScalar, 2, "dot($V, $V)"},
    {kInts, kPlain, 20,
     "($T & $T);($T | $T);($T ^ $T);(~$T);($T & $L);($T | $L);($T << $U);($T >> $U);($T << $H);($T >> $H);"
     "min($T, $T);max($T, $L);clamp($T, $T, $T);bitcast<$N>($I);bitcast<$N>($U)"},
    {kInts, kPlain, 6,
     "countOneBits($T);countLeadingZeros($T);countTrailingZeros($T);reverseBits($T);firstLeadingBit($T);"
     "firstTrailingBit($T);extractBits($T, $u % 40u, $u % 40u);extractBits($T, $Q * 8u, 8u);"
     "insertBits($T, $T, $u % 40u, $u % 40u);insertBits($T, $T, $u, $Q)"},
    {kInts, kPlain, 2, "bitcast<$N>(max($F, $Z - 1e30))", kF32},
    {kI32, kPlain, 1, "frexp($F).exp", kF32},
    {kI32, kScalar, 1, "dot4I8Packed($u, $u)"},
    {kU32, kScalar, 2,
     "dot4U8Packed($u, $u);pack4xI8($4I);pack4xU8($4U);pack4xI8Clamp($4I);pack4xU8Clamp($4U)"},
    {kU32, kScalar, 2,
     "pack4x8snorm($4F);pack4x8unorm($4F);pack2x16snorm($2F);pack2x16unorm($2F);pack2x16float(max($2F, "
     "vec2(-1e9)))",
     kF32},
    {kU32, kScalar, 1, "bitcast<u32>(max(vec2<f16>($2F), vec2(-6e4)))", kF16},
    {kI32, kVector, 3, "unpack4xI8($u)", 0, 4},
    {kU32, kVector, 3, "unpack4xU8($u)", 0, 4},
    {kF32, kVector, 3, "unpack4x8snorm($u);unpack4x8unorm($u)", 0, 4},
    {kF32, kVector, 6, "unpack2x16snorm($u);unpack2x16unorm($u);unpack2x16float($u)", 0, 2},
    {kF16, kVector, 3, "bitcast<$N>($u)", 0, 2},
    {kF16, kVector, 3, "bitcast<$N>($2I)", 0, 4},
    {kF32, kPlain, 2, "bitcast<$N>($U);quantizeToF16($T)"},
    {kFloats, kPlain, 16,
     "fma($T, $T, $T);($T * $T + $T);floor($T);ceil($T);trunc($T);round($T);fract($T);sqrt(abs($T));sqrt($T);"
     "(min($T, $T) + 0.0);(max($T, $T) + 0.0);(clamp($T, $T, $T) + 0.0);(saturate($T) + 0.0);step($T, $T);"
     "smoothstep($T, $T, $T);mix($T, $T, $T);mix($T, $T, $S);degrees($T);radians($T);ldexp($T, $I % 9);"
     "ldexp($T, $I % 300);ldexp($T, $I);modf($T).fract;modf($T).whole;frexp($T).fract"},
    {kFloats, kScalar, 2, "length($V);length($T);distance($V, $V);determinant($M)"},
    {kFloats, kVector, 3, "normalize($T);faceForward($T, $T, $T);reflect($T, $T);refract($T, $T, $S)"},
    {kFloats, kVector, 3, "cross($T, $T)", 0, 3},
    {kFloats, kMatrix, 1, "($T + $T);($T - $T);($T * $S);($S * $T)"},
    {kBool, kPlain, 40, "($X < $X);($X <= $X);($X > $X);($X >= $X);($X == $X);($X != $X)"},
    {kBool, kPlain, 10, "(!$T);($T & $T);($T | $T);($T == $T);($T != $T)"},
    {kBool, kScalar, 20, "($T && $T);($T || $T);all($W);any($W)"},
};

constexpr Operations kSubgroupOperations[] = {
    {kNumbers, kPlain, 12,
     "subgroupAdd($T);subgroupMul($T);subgroupInclusiveAdd($T);subgroupInclusiveMul($T);subgroupExclusiveAdd("
     "$T);"
     "subgroupExclusiveMul($T);(subgroupMin($T) + $N());(subgroupMax($T) + $N())"},
    {kNumbers, kPlain, 12,
     "subgroupBroadcastFirst($T);subgroupBroadcast($T, $Q);subgroupShuffle($T, $u % 40u);subgroupShuffle($T, "
     "$i % 9);"
     "subgroupShuffleXor($T, $Q * 5u);subgroupShuffleXor($T, $u % 8u);subgroupShuffleUp($T, $Q);"
     "subgroupShuffleUp($T, $u % 40u);subgroupShuffleDown($T, $Q * 6u);subgroupShuffleDown($T, $u % 40u);"
     "quadBroadcast($T, $Q);quadSwapX($T);quadSwapY($T);quadSwapDiagonal($T)"},
    {kInts, kPlain, 4, "subgroupAnd($T);subgroupOr($T);subgroupXor($T)"},
    {kU32, kScalar, 3, "subgroupBallot($b).x;subgroupBallot($b)[$Q]"},
    {kU32, kVector, 8, "subgroupBallot($b)", 0, 4},
    {kBool, kScalar, 15, "subgroupAll($T);subgroupAny($T);subgroupElect()"},
};

std::vector<std::string_view> split(std::string_view patterns) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; patterns.remove_prefix(end + 1)) {
    end = patterns.find(';');
    parts.push_back(patterns.substr(0, end));
  }
  return parts;
}

template <typename Make>
Text listed(const Type* type, Make make_part) {
  Text parts;
  for (uint32_t i = 0; i < type->count; ++i) parts += (i == 0 ? "" : ", ") + make_part(type->part(i));
  return fill("#0(#1)", {type->name, parts});
}

}  // namespace

Text Writer::literal(const Type* type) {
  if (type->kind != Type::kScalar) return listed(type, [&](const Type* part) { return literal(part); });
  if (type->scalar == kBool) return dice_.percent(50) ? "true" : "false";
  if ((type->scalar & kFloats) != 0) {
    return fill("#0(#1)", {type->name, dice_.one_of({"1", "-1", "2", "0.5", "-0.25", "3", "0.1", "-7.3", "16",
                                                     "256", "1e-4", "1000.5"})});
  }
  const uint32_t edge =
      dice_.one_of({0x7FFFFFFFU, 0x80000000U, 0xFFFFFFFFU, 0xFFFFFFF8U, 0xFFU, 0xFFFFU, 0x10000U});
  return number(type->scalar, dice_.one_of({dice_.between(1, 9), dice_.between(1, 9), 1U << dice_.below(9),
                                            edge, dice_.word() | 1}));
}

Text Writer::expression(const Type* type, uint32_t depth) {
  const bool is_integer = type->kind == Type::kScalar && (type->scalar & kInts) != 0;
  const Text text =
      depth == 0
          ? leaf(type, 0)
          : choose({
                {25, [&] { return leaf(type, depth); }},
                {60, [&] { return operation(type, depth - 1); }},
                {is_integer ? 15U : 0U, [&] { return affine(type->scalar, depth); }},
                {type == bool_ ? 25U : 0U, [&] { return condition(); }},
                {type->kind != Type::kScalar ? 12U : 0U, [&] { return construction(type, depth - 1); }},
                {type->is_plain() ? 5U : 0U, [&] { return swizzle(type, depth - 1); }},
                {6, [&] { return matrix_product(type, depth - 1); }},
                {12, [&] { return call_giving(type, depth - 1); }},
            });
  return replaceable(text, type->name + "()");
}

Text Writer::leaf(const Type* type, uint32_t depth) {
  if (dice_.percent(90)) {
    if (const std::optional<Place> place = place_of(type, depth)) return place->text;
  }
  if (type->kind != Type::kScalar) return construction(type, 0);
  if (type == bool_) return fill("(#0 % 3u == 1u)", {leaf(u32_, 0)});
  if ((type->scalar & kInts) != 0) return affine(type->scalar, 1);
  return fill("(#0(#1 % 61u) * 0.375 - 9.0)", {type->name, leaf(u32_, 0)});
}

Text Writer::construction(const Type* type, uint32_t depth) {
  if (type->kind == Type::kVector && dice_.percent(40)) {
    const Type* head = types_.vector(type->scalar, type->count - 1);
    return dice_.percent(50)
               ? fill("#0(#1)", {type->name, expression(type->element, depth)})
               : fill("#0(#1, #2)", {type->name, expression(head, depth), expression(type->element, depth)});
  }
  // One part that is not constant is enough, and keeps a large value short.
  const uint32_t chance = type->scalars <= 4 ? 85 : 300 / type->scalars;
  bool is_first = true;
  return listed(type, [&](const Type* part) {
    return std::exchange(is_first, false) || dice_.percent(chance) ? expression(part, depth) : literal(part);
  });
}

Text Writer::swizzle(const Type* type, uint32_t depth) {
  const Type* source = types_.vector(type->scalar, dice_.between(2, 4));
  const Text vector = expression(source, depth);
  if (type->kind == Type::kScalar && dice_.percent(50))
    return fill("#0[#1]", {vector, index(source->count, depth)});
  Text letters;
  for (uint32_t i = 0; i < type->count; ++i) letters += "xyzw"[dice_.below(source->count)];
  return vector + "." + letters;
}

Text Writer::operation(const Type* type, uint32_t depth) {
  std::vector<const Operations*> fitting;
  const auto consider = [&](const Operations& row) {
    if ((row.scalars & type->scalar) != 0 && (row.kinds & type->kind) != 0 && (row.needs & ~scalars_) == 0 &&
        (row.components == 0 || row.components == type->count)) {
      fitting.insert(fitting.end(), row.weight, &row);
    }
  };
  std::ranges::for_each(kOperations, consider);
  if (has_subgroups_) std::ranges::for_each(kSubgroupOperations, consider);
  if (fitting.empty()) return {};
  return expand(dice_.one_of(split(dice_.one_of(fitting)->patterns)), type, depth);
}

Text Writer::expand(std::string_view pattern, const Type* type, uint32_t depth) {
  const Scalar some_number = any_scalar(kNumbers);
  const uint32_t some_width = dice_.between(2, 4);
  Text text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
      continue;
    }
    const bool has_width = pattern[i + 1] <= '9';
    const uint32_t width = has_width ? pattern[++i] - '0' : type->count;
    const auto operand = [&](Scalar scalar, uint32_t count) {
      return expression(types_.vector(scalar, count), depth);
    };
    switch (pattern[++i]) {
      case 'T': text += expression(type, depth); break;
      case 'S': text += operand(type->scalar, 1); break;
      case 'N': text += type->name; break;
      case 'L': text += literal(type); break;
      case 'B': text += operand(kBool, width); break;
      case 'I': text += operand(kI32, width); break;
      case 'U': text += operand(kU32, width); break;
      case 'F': text += operand(kF32, width); break;
      case 'X': text += operand(some_number, width); break;
      case 'b': text += operand(kBool, 1); break;
      case 'i': text += operand(kI32, 1); break;
      case 'u': text += operand(kU32, 1); break;
      case 'V': text += operand(type->scalar, some_width); break;
      case 'W': text += operand(kBool, some_width); break;
      case 'H': text += fill("#0(#1)", {types_.vector(kU32, width)->name, dice_.below(32)}); break;
      case 'Q': text += number(kU32, dice_.below(4)); break;
      case 'Z': text += types_.vector(kF32, width)->name + "()"; break;
      default: text += expression(types_.matrix(type->scalar, some_width, some_width), depth); break;
    }
  }
  return text;
}

Text Writer::matrix_product(const Type* type, uint32_t depth) {
  if ((type->kind & (kVector | kMatrix)) == 0 || (type->scalar & kFloats) == 0) return {};
  const uint32_t inner = dice_.between(2, 4);
  const auto matrix = [&](uint32_t columns, uint32_t rows) {
    return expression(types_.matrix(type->scalar, columns, rows), depth);
  };
  const auto vector = [&] { return expression(types_.vector(type->scalar, inner), depth); };
  if (type->kind == Type::kVector) {
    return dice_.percent(50) ? fill("(#0 * #1)", {matrix(inner, type->count), vector()})
                             : fill("(#0 * #1)", {vector(), matrix(type->count, inner)});
  }
  const uint32_t rows = type->element->count;
  return dice_.percent(50) ? fill("(#0 * #1)", {matrix(inner, rows), matrix(type->count, inner)})
                           : fill("transpose(#0)", {matrix(rows, type->count)});
}

Text Writer::call(const Helper& helper, uint32_t depth) {
  constexpr uint32_t kMostWork = 2000;
  if (calls_left_ <= 0 || helper.work * context_.trips > kMostWork) return {};
  --calls_left_;
  Text pointer;
  if (helper.pointer) {
    const std::optional<Place> pointee = place_of(helper.pointer->type, depth, [&](const Place& place) {
      return place.space == helper.pointer->space && place.writable == helper.pointer->writable &&
             place.passable;
    });
    if (!pointee || pointee->is_component) {
      ++calls_left_;
      return {};
    }
    pointer = ", &" + pointee->text;
  }
  work_ += helper.work * context_.trips;
  Text arguments = has_private_ids_ ? "wid" : "lane, lid, gid, wid";
  for (const Type* parameter : helper.parameters) arguments += ", " + expression(parameter, depth);
  return fill("#0(#1#2)", {helper.name, arguments, pointer});
}

Text Writer::call_giving(const Type* type, uint32_t depth) {
  std::vector<const Helper*> fitting;
  for (const Helper& helper : helpers_) {
    if (helper.result == type && !helper.has_barriers) fitting.push_back(&helper);
  }
  return fitting.empty() ? Text() : call(*dice_.one_of(fitting), depth);
}

Text Writer::condition() {
  const Scalar scalar = dice_.one_of({kU32, kU32, kI32});
  const auto compare = [&](const Text& right) {
    return fill("(#0 #1 #2)", {affine(scalar, dice_.below(3)),
                               dice_.one_of({"<", "<", "<", "<=", ">", ">=", "==", "!="}), right});
  };
  return replaceable(
      choose({
          {25, [&] { return compare(number(scalar, dice_.below(dice_.one_of({4U, invocations() + 2})))); }},
          {20, [&] { return compare(fill("#0(#1)", {types_.scalar(scalar)->name, uniform()})); }},
          {8, [&] { return compare(affine(scalar, 1)); }},
          {10,
           [&] { return fill("((#0 & #1u) == 0u)", {affine(kU32, 1), dice_.one_of({1, 2, 3, 4, 8, 16})}); }},
          {10, [&] { return uniform_condition(); }},
          {25, [&] { return operation(bool_, dice_.below(2)); }},
      }),
      "bool()");
}

}  // namespace lanework::random

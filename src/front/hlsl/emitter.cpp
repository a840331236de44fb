#include "front/hlsl/emitter.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/limits.h"
#include "ir/check_limits.h"
#include "ir/constant_eval.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using Kind = Type::Kind;

enum : uint32_t { kExact, kPromotion, kFarPromotion, kWithinFamily, kAcrossFamilies, kRanksOfScalars };

uint32_t conversion_rank(Scalar from, Scalar to) {
  const Scalar natural = !is_abstract(from) ? from : is_float(from) ? Scalar::F32 : Scalar::I32;
  if (from == to || natural == to) return kExact;
  if (is_float(from) != is_float(to) || to == Scalar::Bool) return kAcrossFamilies;
  if (size_of(to) == 8) {
    const bool is_next = size_of(natural) == 4 && info(natural).kind == info(to).kind;
    return is_next && !is_abstract(from) ? kPromotion : size_of(natural) < 8 ? kFarPromotion : kWithinFamily;
  }
  const bool is_promotion = size_of(natural) < size_of(to) || (is_abstract(from) && size_of(to) == 4) ||
                            (from == Scalar::Bool && to == Scalar::I32);
  return is_promotion ? kPromotion : kWithinFamily;
}

/// Values such as `~0xFFFFFFFF`, down to -2^32, are meant as 32-bit integers.
bool fits_a_word(Integer number) { return number <= UINT32_MAX && number >= -Integer{UINT32_MAX} - 1; }

bool needs_integers(Op op) { return op >= Op::And && op <= Op::Shr; }

}  // namespace

Emitter& Emitter::at(Span span) {
  constexpr uint64_t kMostValues = 4 * limits::kInstructions;  // Constant folding adds only values.
  if (const ir::Module& made = builder.module();
      made.inst_count() > limits::kInstructions || made.value_count() > kMostValues)
    throw Fault(span, "the code up to here passes the limit of {} instructions", limits::kInstructions);
  builder.origin.span = span;
  return *this;
}

void Emitter::warn(Fault fault) {
  fault.diagnostic.severity = Severity::Warning;
  warnings.push_back(std::move(fault.diagnostic));
}

Value Emitter::constant(const Type* type, const ir::Constant& constant) const {
  ir::check_value_size(type->scalars, span());
  return {type, builder.module().constant(constant), span()};
}

Value Emitter::number(Scalar base, double number) const {
  return constant(types.numeric(base), {base, bits_of(base, number)});
}

Value Emitter::zero(const Type* type) const { return constant(type, ir::Constant::zero(type->ir)); }

ir::Value* Emitter::apply(Op op, const ir::Type* result, ir::Values operands) {
  if (is(op, ir::kArithmetic) && std::ranges::all_of(operands, &ir::Value::is_constant)) {
    std::vector<const ir::Constant*> constants(operands.size());
    std::ranges::transform(operands, constants.begin(),
                           [](const ir::Value* value) { return &value->constant; });
    return builder.module().constant(ir::fold_constant(op, result, constants));
  }
  ensure(!is_abstract(result->scalar), "a literal at run time");
  return builder.emit(op, result, std::move(operands));
}

ir::Value* Emitter::apply(Op op, ir::Value* left, uint64_t right) {
  if (right == 0 && op == Op::Add) return left;
  return apply(op, is_comparison(op) ? ir::scalar_type(Scalar::Bool) : left->type,
               {left, builder.u32(right)});
}

Value Emitter::apply(Op op, const Type* result, const Values& operands) {
  const auto whole = [&](const Type* type, const Values& given) {
    ir::Values held(given.size());
    std::ranges::transform(given, held.begin(), &Value::ir);
    return Value{type, apply(op, type->ir, std::move(held)), span()};
  };
  const bool takes_whole = op == Op::MatMul || op == Op::Transpose;
  return takes_whole ? whole(result, operands) : by_rows(result, operands, whole);
}

Value Emitter::by_rows(const Type* result, const Values& operands,
                       const std::function<Value(const Type*, const Values&)>& make) {
  if (!result->is(Kind::Matrix)) return make(result, operands);
  return generate(result, [&](uint32_t row) {
    Values rows = operands;
    for (Value& operand : rows) {
      if (operand.type->is(Kind::Matrix)) operand = part(operand, row);
    }
    return make(result->element, rows);
  });
}

// Composites.

Value Emitter::part(const Value& whole, ir::Value* index) {
  if (!index->is_constant() && is_abstract(whole.base())) return part(concrete(whole), index);
  const Type* type = whole.type->part(index->is_constant() ? index->bits() : 0);
  if (whole.ir->type->is_scalar()) return {type, whole.ir, whole.span};
  if (index->is_constant() && index->bits() >= whole.type->count) return zero(type);
  if (index->is_constant() && whole.is_constant())
    return {type, builder.module().constant(whole.ir->constant.part(index->bits())), whole.span};
  if (index->is_constant() && whole.ir->made_by(Op::Construct) && whole.ir->name.empty())
    return {type, whole.ir->def->operands[index->bits()], whole.span};
  return {type, builder.extract(whole.ir, index), whole.span};
}

Value Emitter::assemble(const Type* type, const Values& parts) {
  if (parts.empty()) return zero(type);
  if (type->ir->is_scalar()) return {type, parts[0].ir, span()};
  if (std::ranges::all_of(parts, &Value::is_constant)) {
    std::vector<ir::Constant> constants(parts.size());
    std::ranges::transform(parts, constants.begin(), [](const Value& part) { return part.ir->constant; });
    return constant(type, {type->ir, std::move(constants)});
  }
  ir::Values held(parts.size());
  std::ranges::transform(parts, held.begin(), &Value::ir);
  return {type, builder.construct(type->ir, std::move(held)), span()};
}

void Emitter::count_parts(const Type* type) {
  if (type->is_numeric() || (parts_ += type->count) <= limits::kInstructions) return;
  throw Fault(span(), "the arrays and structs that are converted part by part pass the limit of {} parts",
              limits::kInstructions);
}

Value Emitter::gather(const Type* type, Values items) {
  ir::check_value_size(type->scalars, span());
  std::erase_if(items, [](const Value& item) { return item.type->scalars == 0; });
  std::ranges::reverse(items);
  return gather_next(type, items);
}

/// Builds a value of `type` from the stack `pending`, whose next item is at the back. Items are split only
/// where necessary.
Value Emitter::gather_next(const Type* type, Values& pending) {
  if (type->scalars == 0) return zero(type);
  while (pending.back().type->scalars >= type->scalars) {
    const Value next = pending.back();
    const bool is_alike = next.type->is_numeric() && type->is_numeric() && next.type->shape == type->shape;
    if (next.type != type &&
        (next.type->is_resource() ? type->count == 0 : type->is_resource() && next.type->count == 0))
      throw Fault(next.span, "cannot convert '{}' to '{}'", to_string(next.type), to_string(type));
    if (next.type != type && next.type->count == 0 && !is_alike) break;
    pending.pop_back();
    if (next.type == type) return {type, next.ir, next.span};
    if (is_alike) return with_base(next, type->base);
    push_parts(next, pending);
  }
  return generate_by_fields(type, [&](const Type* part) { return gather_next(part, pending); });
}

void Emitter::push_parts(const Value& whole, Values& pending) {
  count_parts(whole.type);
  for (uint32_t i = whole.type->count; i-- > 0;) {
    if (whole.type->part(i)->scalars == 0) continue;
    const Value own = part(whole, i);
    if (!whole.type->is(Kind::Struct) || whole.type->members[i].fields.empty()) {
      pending.push_back(own);
      continue;
    }
    for (const BitField& field : std::views::reverse(whole.type->members[i].fields))
      pending.push_back(field_of(own, field));
  }
}

Value Emitter::generate_by_fields(const Type* type, const std::function<Value(const Type*)>& next) {
  return generate(type, [&](uint32_t i) {
    if (!type->is(Kind::Struct) || type->members[i].fields.empty()) return next(type->part(i));
    Value unit = zero(type->part(i));
    for (const BitField& field : type->members[i].fields) unit = with_field(unit, field, next(field.type));
    return unit;
  });
}

Value Emitter::field_of(const Value& unit, const BitField& field) {
  const Scalar kind = field.type->base == Scalar::Bool ? unit.base() : field.type->base;
  const Value bits =
      apply(Op::ExtractBits, types.numeric(kind),
            {with_base(unit, kind), number(Scalar::U32, field.shift), number(Scalar::U32, field.width)});
  return with_base(bits, field.type->base);
}

Value Emitter::with_field(const Value& unit, const BitField& field, const Value& value) {
  return apply(Op::InsertBits, unit.type,
               {unit, with_base(value, unit.base()), number(Scalar::U32, field.shift),
                number(Scalar::U32, field.width)});
}

Value Emitter::transpose(const Value& matrix) {
  const Type* result = types.numeric(matrix.base(), {matrix.type->shape.columns, matrix.type->shape.rows});
  if (result->ir->is(ir::Type::Kind::Matrix)) return apply(Op::Transpose, result, {matrix});
  return generate(result, [&](uint32_t row) {
    return generate(result->element, [&](uint32_t column) { return part(part(matrix, column), row); });
  });
}

// Conversions.

Value Emitter::with_base(const Value& value, Scalar base) {
  if (value.base() == base) return {value.type, value.ir, value.span};
  if (value.remake && (size_of(base) == 8 || (is_float(base) && !is_float(value.base()))))
    return (*value.remake)(base);
  Value converted =
      by_rows(types.with_base(value.type, base), {value}, [&](const Type* type, const Values& row) {
        const bool saturates = is_integer(base) && bits_in(base) >= 32 && is_float(value.base()) &&
                               (!is_abstract(value.base()) || bits_in(base) == 64);
        const Scalar exact = is_abstract(value.base()) ? Scalar::F64 : widened(value.base());
        return saturates ? saturate(with_base(row[0], exact), type) : apply(Op::Convert, type, row);
      });
  converted.span = value.span;
  return converted;
}

/// Converts floats to integers with saturation. Direct3D saturates to the largest integer, but the IR's
/// Convert only to the largest that the float type can represent.
Value Emitter::saturate(const Value& floats, const Type* to) {
  const Value largest =
      constant(types.numeric(to->base), {to->base, wrap_to(to->base, highest_integer(to->base))});
  const Value past_end = number(floats.base(), static_cast<double>(highest_integer(to->base) + 1));
  const Value within = apply(Op::Convert, to, {floats});
  const Value is_past = apply(Op::Ge, types.with_base(to, Scalar::Bool), {floats, past_end});
  return apply(Op::Select, to, {within, splat(largest, to), is_past});
}

Value Emitter::concrete(const Value& value) {
  if (!value.type->is_numeric() || !is_abstract(value.base())) return value;
  if (is_float(value.base())) return with_base(value, Scalar::F32);
  const Value first = gather(types.numeric(value.base()), {value});
  const Integer number = to_integer(value.base(), first.ir->bits());
  return with_base(value, !fits_a_word(number) ? Scalar::I64
                          : number > INT32_MAX ? Scalar::U32
                                               : Scalar::I32);
}

Value Emitter::splat(const Value& scalar, const Type* to) {
  if (to->is(Kind::Scalar)) return with_base(scalar, to->base);
  if (to->is_resource() || (scalar.is_constant() && scalar.ir->constant.is_zero())) return zero(to);
  ir::check_value_size(to->scalars, span());
  if (to->is(Kind::Struct))
    return generate_by_fields(to, [&](const Type* part) { return splat(scalar, part); });
  return generate(to, [element = splat(scalar, to->element)](uint32_t) { return element; });
}

/// Converts a value to another shape. A single scalar is splatted. Truncation keeps the top left corner
/// between matrices, and otherwise the leading scalars.
Value Emitter::reshape(const Value& value, const Type* to) {
  if (value.type == to) return {to, value.ir, value.span};
  if (value.type->is(Kind::Scalar)) return splat(value, to);
  if (derives_from(value.type, to)) return gather(to, {value});
  if (value.type->scalars == 1) return splat(gather(types.numeric(value.base()), {value}), to);
  if (!value.type->is(Kind::Matrix) || !to->is(Kind::Matrix) || value.type->shape == to->shape)
    return gather(to, {value});
  return generate(to, [&](uint32_t row) { return gather(to->element, {part(value, row)}); });
}

std::optional<uint32_t> conversion_rank(const Type* from, const Type* to) {
  if (from == to) return 0;
  if (const uint32_t distance = distance_to_base(from, to)) return std::min(distance, 2 * kRanksOfScalars);
  if (!from->is_numeric() || !to->is_numeric()) return std::nullopt;
  const auto is_line = [](const Type* type) { return type->shape.rows <= 1 || type->shape.columns == 1; };
  const bool fits =
      from->scalars == 1 || to->scalars == 1 ||
      (from->is(Kind::Matrix) && to->is(Kind::Matrix)
           ? from->shape.rows >= to->shape.rows && from->shape.columns >= to->shape.columns
           : from->scalars == to->scalars || (from->scalars > to->scalars && is_line(from) && is_line(to)));
  if (!fits) return std::nullopt;

  const uint32_t scalars = conversion_rank(from->base, to->base);
  if (from->scalars > to->scalars) return 2 * kRanksOfScalars + scalars;
  return 2 * scalars + (from->shape == to->shape ? 0 : 1);
}

Value Emitter::convert(const Value& value, const Type* to) {
  if (!conversion_rank(value.type, to))
    throw Fault(value.span, "cannot convert '{}' to '{}'", to_string(value.type), to_string(to));
  if (to->is_numeric() && value.type->scalars > to->scalars)
    warn({value.span, "this '{}' is cut down to '{}'", to_string(value.type), to_string(to)});
  if (to->is_numeric()) warn_if_truncated(value, to->base);
  Value converted = reshape(value, to);
  converted.span = value.span;
  return converted;
}

void Emitter::warn_if_truncated(const Value& value, Scalar base) {
  if (!value.is_constant() || !value.type->is(Kind::Scalar) || is_float(value.base()) || !is_integer(base) ||
      bits_in(base) == 64)
    return;
  if (const Integer number = to_integer(value.base(), value.ir->bits()); !fits_a_word(number)) {
    warn(Fault(value.span, "{} is cut down to the {} bits of '{}'", number, bits_in(base),
               to_string(types.numeric(base)))
             .note("for 64-bit arithmetic give it the suffix 'll' or 'ull'; to drop the bits, cast it"));
  }
}

Value Emitter::select(const Type* type, const Value& if_false, const Value& if_true, const Value& condition) {
  Value chosen = apply(Op::Select, type, {convert(if_false, type), convert(if_true, type), condition});
  if (!if_false.is_literal() || !if_true.is_literal()) return chosen;
  chosen.remake = std::make_shared<std::function<Value(Scalar)>>([=, this](Scalar base) {
    const Type* wanted = types.with_base(type, base);
    return apply(Op::Select, wanted, {reshape(if_false, wanted), reshape(if_true, wanted), condition});
  });
  return chosen;
}

Value Emitter::cast(const Value& value, const Type* to) {
  const Type* from = value.type;
  if (to->is(Kind::Void)) return nothing();
  const bool flattens = from->is_data() && to->kind <= Kind::Struct &&
                        !(from->is_numeric() && to->is_numeric()) &&
                        (from->scalars >= to->scalars || (from->is_numeric() && from->scalars == 1));
  if (!flattens && !conversion_rank(from, to))
    throw Fault(span(), "cannot cast '{}' to '{}'", to_string(from), to_string(to));
  Value converted = reshape(value, to);
  converted.span = span();
  return converted;
}

void Emitter::require_number(const Value& operand, std::string_view what) {
  if (operand.type->is_numeric()) return;
  throw Fault(operand.span, "'{}' takes scalars, vectors and matrices, not '{}'", what,
              to_string(operand.type));
}

const Type* Emitter::common_type(const Values& operands, std::string_view what) {
  const Type* common = operands[0].type;
  for (const Value& operand : operands) {
    require_number(operand, what);
    const Type* other = operand.type;
    const bool keeps_shape =
        other->scalars == 1 || (common->scalars != 1 && common->scalars <= other->scalars);
    Shape shape = (keeps_shape ? common : other)->shape;
    if (common->is(Kind::Matrix) && other->is(Kind::Matrix) && common->scalars != 1 && other->scalars != 1) {
      shape = {std::min(common->shape.rows, other->shape.rows),
               std::min(common->shape.columns, other->shape.columns)};
    }
    const Type* both = types.numeric(common_base(common->base, other->base), shape);
    if (!conversion_rank(common, both) || !conversion_rank(other, both)) {
      throw Fault(span(), "'{}' cannot combine '{}' and '{}'", what, to_string(common), to_string(other));
    }
    common = both;
  }
  return common;
}

// Operators.

Value Emitter::binary(Op op, std::string_view symbol, Value left, Value right) {
  const Type* common = common_type({left, right}, symbol);
  if (needs_integers(op) && is_float(common->base)) {
    const Value& wrong = is_float(left.base()) ? left : right;
    throw Fault(wrong.span, "'{}' takes integers, not '{}'", symbol, to_string(wrong.type));
  }
  if (op == Op::Shl || op == Op::Shr) return shift(op, common, left, right);
  if (!ir::info(op).accepts(common->base)) common = types.with_base(common, Scalar::I32);
  if (op == Op::Rem && common->base == Scalar::F64)
    throw Fault(span(), "'{}' does not take doubles", symbol).note("cast them to 'float'");
  if (op == Op::Rem && is_float(common->base))
    return float_remainder(convert(left, common), convert(right, common));
  // Scalar operands need no splat, since the IR broadcasts them too.
  for (Value* operand : {&left, &right})
    *operand = convert(*operand, operand->type->is(Kind::Scalar) ? types.numeric(common->base) : common);
  if ((op == Op::Div || op == Op::Rem) && !is_float(common->base) && right.is_constant() &&
      right.ir->constant.is_zero()) {
    warn({right.span, "division by zero"});
  }
  if ((op == Op::Div || op == Op::Rem) && is_unsigned(common->base))
    return divide_unsigned(op, common, left, right);
  return apply(op, is_comparison(op) ? types.with_base(common, Scalar::Bool) : common, {left, right});
}

/// Emits unsigned `/` or `%`. In Direct3D a zero divisor gives all ones. This uses arithmetic rather than a
/// select, which would hide an index's range and lane pattern from the optimiser.
Value Emitter::divide_unsigned(Op op, const Type* result, const Value& dividend, const Value& divisor) {
  Value plain = apply(op, result, {dividend, divisor});
  const Value one = number(result->base, 1);
  const Value ones = apply(Op::Sub, divisor.type, {apply(Op::Min, divisor.type, {divisor, one}), one});
  if (ones.is_constant() && ones.ir->constant.is_zero()) return plain;
  return apply(op == Op::Div ? Op::Max : Op::Add, result, {plain, ones});
}

/// The result must have the dividend's sign and a smaller magnitude than the divisor. The IR's Rem can
/// violate either rule when the quotient rounds to an integer. DXC gives zero there, and so does this.
Value Emitter::float_remainder(const Value& dividend, const Value& divisor) {
  const Type* type = dividend.type;
  const Type* bools = types.with_base(type, Scalar::Bool);
  const Value none = zero(type);
  const Value rest = apply(Op::Rem, type, {dividend, divisor});
  const Value is_negative = apply(Op::Lt, bools, {dividend, none});
  const Value size = apply(Op::Select, type, {rest, apply(Op::Neg, type, {rest}), is_negative});
  const Value is_below = apply(Op::Lt, bools, {size, none});
  const Value is_above = apply(Op::Ge, bools, {size, apply(Op::Abs, type, {divisor})});
  return apply(Op::Select, type, {rest, none, apply(Op::Or, bools, {is_below, is_above})});
}

/// Gives a type to a literal that is shifted. As in DXC, it takes the type of the shift count, promoted to at
/// least int. If that type cannot represent it, it takes its default type instead, as in other compilers.
Value Emitter::shifted_literal(Op op, const Value& literal, Scalar count) {
  const Scalar by_count = count != Scalar::Bool && bits_in(count) >= 32 ? count : Scalar::I32;
  const Value first = gather(types.numeric(Scalar::AbstractInt), {literal});
  if (holds(by_count, to_integer(Scalar::AbstractInt, first.ir->bits()))) return with_base(literal, by_count);
  const Value kept = concrete(literal);
  if (op == Op::Shr) {
    warn(Fault(literal.span, "this is shifted as '{}', but DXC would take '{}' from the count",
               to_string(kept.type), to_string(types.with_base(kept.type, by_count)))
             .note("a suffix 'u' or a cast makes them agree"));
  }
  return kept;
}

Value Emitter::shift(Op op, const Type* common, const Value& left, const Value& right) {
  const bool count_decides = is_abstract(left.base()) && !is_abstract(right.base());
  const Value shifted = count_decides ? shifted_literal(op, left, right.base()) : left;
  const Type* result = types.with_base(common, shifted.base() == Scalar::Bool ? Scalar::I32 : shifted.base());
  const Value count = right.type->is(Kind::Scalar) ? with_base(right, Scalar::U32)
                                                   : convert(right, types.with_base(common, Scalar::U32));
  return apply(op, result, {convert(shifted, result), count});
}

Value Emitter::unary(Op op, std::string_view symbol, Value operand) {
  require_number(operand, symbol);
  if (op == Op::Eq) {
    operand = with_base(operand, Scalar::Bool);
    return apply(Op::Not, operand.type, {operand});
  }
  if (operand.base() == Scalar::Bool) operand = with_base(operand, Scalar::I32);
  if (op == Op::Not && is_float(operand.base()))
    throw Fault(operand.span, "'{}' takes integers, not '{}'", symbol, to_string(operand.type));
  if (op == Op::Add) return {operand.type, operand.ir, span()};
  if (ir::info(op).accepts(operand.base())) return apply(op, operand.type, {operand});
  return apply(Op::Sub, operand.type, {number(operand.base(), 0), operand});
}

}  // namespace lanework::hlsl

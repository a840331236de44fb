#include "ir/constant_eval.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "ir/evaluate.h"
#include "ir/expand.h"

namespace lanework::ir {
namespace {

using Known = std::span<const Constant* const>;

constexpr int64_t kLargestSubgroup = 128;

double number(const Constant& scalar) { return to_double(scalar.type()->scalar, scalar.bits()); }
Integer integer(const Constant& scalar) { return to_integer(scalar.type()->scalar, scalar.bits()); }

/// Returns one component of a vector. A scalar is broadcast.
Constant component(const Constant& constant, uint32_t index) {
  return constant.type()->is_scalar() ? constant : constant.part(index);
}

/// Formats a scalar operation for an error message.
std::string spell(Op op, std::span<const Term> operands) {
  const auto operand = [&](size_t i) { return to_string(Constant(operands[i].scalar, operands[i].handle)); };
  const auto infix = [&](std::string_view symbol) {
    return fmt::format("{} {} {}", operand(0), symbol, operand(1));
  };
  switch (op) {
    case Op::Add: return infix("+");
    case Op::Sub:
    case Op::SubUnfused: return infix("-");
    case Op::Mul: return infix("*");
    case Op::Div: return infix("/");
    case Op::Rem: return infix("%");
    case Op::Shl: return infix("<<");
    case Op::Convert: return operand(0);
    default: break;
  }
  std::string text = fmt::format("{}({}", name_of(op), operand(0));
  for (size_t i = 1; i < operands.size(); ++i) text += ", " + operand(i);
  return text + ")";
}

/// Whether an integer operation is an overflow error. Addition, subtraction and multiplication of concrete
/// integers wrap, even in constant expressions.
bool integer_overflows(Op op, Scalar scalar, Integer a, Integer b) {
  const bool abstract = scalar == Scalar::AbstractInt;
  switch (op) {
    case Op::Add: return abstract && !holds(scalar, a + b);
    case Op::Sub: return abstract && !holds(scalar, a - b);
    case Op::Mul: return abstract && !holds(scalar, a * b);
    case Op::Div:
    case Op::Rem: return a == lowest_integer(scalar) && b == -1;
    case Op::Shl: return a != 0 && (b >= 64 || !holds(scalar, a * (Integer{1} << b)));
    default: return false;
  }
}

/// Whether a conversion is an overflow error. Converting to an integer is one only from an abstract integer:
/// floats saturate, and concrete integers keep their bits.
bool conversion_overflows(Term from, Scalar to) {
  if (is_float(to)) return std::abs(to_double(from.scalar, from.handle)) > largest_float(to);
  return from.scalar == Scalar::AbstractInt && is_integer(to) &&
         !holds(to, to_integer(from.scalar, from.handle));
}

/// A scalar result, or an error message.
struct Outcome {
  Bits bits = 0;
  std::string fault;
};

Constant scalar_or_throw(Scalar scalar, const Outcome& outcome, Span span) {
  if (!outcome.fault.empty()) throw CompileError(span, outcome.fault);
  return {scalar, outcome.bits};
}

/// Evaluates a primitive with WGSL's error checks. Each operand's handle holds its bits.
Outcome checked(Op op, Scalar result, std::span<const Term> operands) {
  const auto too_large = [&] {
    return Outcome{0, fmt::format("{} does not fit in '{}'", spell(op, operands), name_of(result))};
  };
  const auto undefined = [&] { return Outcome{0, fmt::format("{} is undefined", spell(op, operands))}; };
  const Scalar scalar = operands[0].scalar;
  Bits bits[3] = {};
  std::ranges::transform(operands, bits, &Term::handle);

  if (op == Op::Convert && conversion_overflows(operands[0], result)) return too_large();
  if (is_integer(scalar) && operands.size() == 2) {
    if (integer_overflows(op, scalar, to_integer(scalar, bits[0]), to_integer(operands[1].scalar, bits[1])))
      return too_large();
    if (op == Op::Shr) bits[1] = std::min<Bits>(bits[1], 63);  // An abstract shift count may exceed 63.
  }
  if (op == Op::Ldexp && is_abstract(scalar))
    bits[1] = wrap_to(Scalar::AbstractInt, to_integer(operands[1].scalar, bits[1]));
  if (op == Op::Pow) {  // Its domain is that of exp2(y * log2(x)).
    const double base = to_double(scalar, bits[0]);
    if (base < 0 || (base == 0 && to_double(scalar, bits[1]) <= 0)) return undefined();
  }

  const Bits value = evaluate(op, scalar, result, {bits, operands.size()});
  if (!is_float(result) || std::isfinite(to_double(result, value))) return {value};
  if (op == Op::Bitcast) return {0, fmt::format("these bits are not a finite '{}'", name_of(result))};
  const bool divides_by_zero = op == Op::Div && to_double(scalar, bits[1]) == 0;
  return std::isnan(to_double(result, value)) || divides_by_zero ? undefined() : too_large();
}

/// Arithmetic with WGSL's error checks. An error propagates like a poison value and is reported only if it
/// reaches the result, because an expansion may discard it with a select.
class CheckedArithmetic final : public Arithmetic {
 public:
  explicit CheckedArithmetic(Op whole) : whole_(whole) {}

  Term constant(Scalar scalar, Bits bits) override { return keep(scalar, {bits}); }

  Term apply(Op op, Scalar result, std::span<const Term> operands) override {
    if (op == Op::Select && outcome(operands[2]).fault.empty()) return operands[outcome(operands[2]).bits];
    Term plain[3];
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!outcome(operands[i]).fault.empty()) return {result, operands[i].handle};
      plain[i] = {operands[i].scalar, outcome(operands[i]).bits};
    }
    Outcome made = checked(op, result, {plain, operands.size()});
    if (!made.fault.empty() && op != whole_ && !info(whole_).signatures.empty()) {
      made.fault += fmt::format(", in computing '{}'", name_of(whole_));
    }
    return keep(result, std::move(made));
  }

  Constant value_of(Term term, Span span) const { return scalar_or_throw(term.scalar, outcome(term), span); }

 private:
  const Outcome& outcome(Term term) const { return outcomes_[term.handle]; }

  Term keep(Scalar scalar, Outcome made) {
    outcomes_.push_back(std::move(made));
    return {scalar, outcomes_.size() - 1};
  }

  Op whole_;
  std::vector<Outcome> outcomes_;
};

/// Arithmetic with run-time semantics, which never fails. Each term's handle holds its bits.
class WrappingArithmetic final : public Arithmetic {
 public:
  Term constant(Scalar scalar, Bits bits) override { return {scalar, bits}; }

  Term apply(Op op, Scalar result, std::span<const Term> operands) override {
    Bits bits[3] = {};
    std::ranges::transform(operands, bits, &Term::handle);
    return {result, evaluate(op, operands[0].scalar, result, {bits, operands.size()})};
  }
};

void flatten(Arithmetic& arithmetic, const Constant& value, std::vector<Term>& terms) {
  const Type* type = value.type();
  if (type->is_scalar()) return terms.push_back(arithmetic.constant(type->scalar, value.bits()));
  for (uint32_t i = 0; i < type->count; ++i) flatten(arithmetic, value.part(i), terms);
}

template <typename Read>
Constant assemble(const Type* type, const Term*& next, Read read) {
  if (type->is_scalar()) return read(Term{type->scalar, next++->handle});
  std::vector<Constant> parts;
  parts.reserve(type->count);
  for (uint32_t i = 0; i < type->count; ++i) parts.push_back(assemble(type->part(i), next, read));
  return {type, std::move(parts)};
}

/// Expands and evaluates an operation. `read` converts each scalar term of the result to a constant.
template <typename Read>
Constant compute(Arithmetic& arithmetic, Op op, const Type* result, Known operands, Read read) {
  std::vector<Operand> inputs(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    inputs[i].type = operands[i]->type();
    flatten(arithmetic, *operands[i], inputs[i].terms);
  }
  const std::vector<Term> terms = expand(arithmetic, op, result, inputs);
  const Term* next = terms.data();
  return assemble(result, next, read);
}

std::string out_of_range(std::string_view what, const Constant& value, int64_t end) {
  if (integer(value) >= 0 && integer(value) < end) return {};
  return fmt::format("{} must be from 0 to {}, not {}", what, end - 1, integer(value));
}

/// Returns the error message for one component of the operands, or an empty string if it is valid.
std::string operand_fault(Op op, Scalar scalar, Known operands, uint32_t index) {
  const auto known = [&](auto... positions) { return (... && (operands[positions] != nullptr)); };
  const auto at = [&](size_t position) { return component(*operands[position], index); };
  switch (op) {
    case Op::Div:
    case Op::Rem: return is_integer(scalar) && known(1) && at(1).is_zero() ? "division by zero" : "";
    case Op::Shl:
    case Op::Shr:
      return !is_abstract(scalar) && known(1) ? out_of_range("the count of a shift", at(1), bits_in(scalar))
                                              : "";
    case Op::Clamp:
      if (!known(1, 2) ||
          (is_integer(scalar) ? integer(at(1)) <= integer(at(2)) : number(at(1)) <= number(at(2))))
        break;
      return fmt::format("the low bound of 'clamp', {}, is above the high one, {}", to_string(at(1)),
                         to_string(at(2)));
    case Op::Smoothstep:
      if (!known(0, 1) || number(at(0)) != number(at(1))) break;
      return fmt::format("the edges of 'smoothstep' must differ, but both are {}", to_string(at(0)));
    case Op::ExtractBits:
    case Op::InsertBits: {
      const size_t count = operands.size() - 1;
      if (!known(count - 1, count) || integer(at(count - 1)) + integer(at(count)) <= bits_in(scalar)) break;
      return fmt::format("a field of {} bits at offset {} does not fit in {} bits", integer(at(count)),
                         integer(at(count - 1)), bits_in(scalar));
    }
    case Op::Ldexp: {
      const int largest = std::ilogb(largest_float(scalar)) + 1;
      if (!known(1) || integer(at(1)) <= largest) break;
      return fmt::format("the exponent of 'ldexp' can be at most {} for '{}', not {}", largest,
                         name_of(scalar), integer(at(1)));
    }
    case Op::QuadBroadcast: return known(1) ? out_of_range("a lane of a quad", at(1), 4) : "";
    case Op::SubgroupBroadcast:
    case Op::SubgroupShuffle:
    case Op::SubgroupShuffleXor:
    case Op::SubgroupShuffleUp:
    case Op::SubgroupShuffleDown:
      if (!known(1)) break;
      return out_of_range(fmt::format("the second argument of '{}'", name_of(op)), at(1), kLargestSubgroup);
    default: break;
  }
  return {};
}

}  // namespace

void check_operands(Op op, const Type* result, Known operands, Span span) {
  const uint32_t components = result->is(Type::Kind::Vector) ? result->count : 1;
  for (uint32_t i = 0; i < components; ++i) {
    std::string fault = operand_fault(op, result->scalar, operands, i);
    if (!fault.empty()) throw CompileError(span, std::move(fault));
  }
}

Constant evaluate_constant(Op op, const Type* result, Known operands, Span span) {
  check_operands(op, result, operands, span);
  CheckedArithmetic arithmetic(op);
  return compute(arithmetic, op, result, operands,
                 [&](Term term) { return arithmetic.value_of(term, span); });
}

Constant fold_constant(Op op, const Type* result, Known operands) {
  WrappingArithmetic arithmetic;
  return compute(arithmetic, op, result, operands,
                 [](Term term) { return Constant(term.scalar, term.handle); });
}

Constant ConstantConverter::convert(const Constant& constant, const Type* to, Span span) {
  if (constant.type() == to) return constant;
  if (constant.is_zero()) return Constant::zero(to);
  if (to->is_scalar()) {
    const Term from{constant.type()->scalar, constant.bits()};
    return scalar_or_throw(to->scalar, checked(Op::Convert, to->scalar, {&from, 1}), span);
  }
  const std::pair key(constant.identity(), to);
  if (const auto found = done_.find(key); found != done_.end()) return found->second.to;
  std::vector<Constant> parts;
  parts.reserve(to->count);
  for (uint32_t i = 0; i < to->count; ++i) parts.push_back(convert(constant.part(i), to->part(i), span));
  return done_.emplace(key, Conversion{constant, Constant(to, std::move(parts))}).first->second.to;
}

}  // namespace lanework::ir

#include "front/wgsl/resolver.h"

namespace lanework::wgsl {
namespace {

using ir::Op;
using typed::Expr;
using typed::Stage;
using Kind = Type::Kind;

Fault wrong_count(Span span, std::string_view name, size_t wanted, size_t given) {
  return {span, "'{}' takes {}, not {}", name, counted(wanted, "argument"), given};
}

void check_constant_argument(const Builtin& builtin, const Overload::Parameter& parameter,
                             const Expr& argument) {
  if (argument.phase != typed::Phase::Const) {
    throw Fault(argument.span, "this argument of '{}' must be a constant expression", builtin.name);
  }
  if (parameter.lowest == parameter.highest || !argument.constant()) return;
  for (uint32_t i = 0; i < argument.type->scalars; ++i) {
    const ir::Constant component = argument.type->is_scalar() ? *argument.value : argument.value->part(i);
    const int64_t value = to_integer(argument.type->scalar, component.bits());
    if (value < parameter.lowest || value > parameter.highest) {
      throw Fault(argument.span, "this argument of '{}' must be from {} to {}, not {}", builtin.name,
                  parameter.lowest, parameter.highest, value);
    }
  }
}

uint64_t bits_in(const Type* type) { return type->scalars * size_of(type->scalar) * 8; }

/// Returns the concrete type that an abstract argument of `bitcast` is converted to.
const Type* bitcast_source(const Type* from, const Type* to) {
  if (with_scalar(from, Scalar::U32) == to && is_integer(from->scalar)) return to;
  const Type* wide = with_scalar(from, is_integer(from->scalar) ? Scalar::I32 : Scalar::F32);
  return bits_in(wide) == 2 * bits_in(to) ? with_scalar(from, Scalar::F16) : wide;
}

}  // namespace

const Expr* Resolver::call(const ast::Expr& expr, bool result_used) {
  const ast::Expr& callee = *expr.operands[0];
  const Predeclared* meaning = predeclared(callee);
  Exprs arguments;
  arguments.reserve(expr.operands.size() - 1);
  for (const ast::Expr* argument : expr.operands.subspan(1)) arguments.push_back(value(*argument));

  const Expr* result = nullptr;
  bool must_use = true;
  if (!meaning && callee.decl->kind == ast::Decl::Kind::Function) {
    expect_template_arguments(callee, 0, 0);
    result = call_function(module_[callee.decl], std::move(arguments), expr.span);
    must_use = result->symbol->function->must_use;
  } else if (meaning && meaning->function) {
    expect_template_arguments(callee, 0, 0);
    result = call_builtin(*meaning->function, std::move(arguments), expr.span);
    must_use = result->type && !meaning->function->is(ir::kAtomic);
  } else if (meaning && meaning->kind == Predeclared::Kind::Bitcast) {
    result = bitcast(callee, arguments, expr.span);
  } else {
    const bool is_type =
        meaning ? meaning->is_type()
                : callee.decl->kind == ast::Decl::Kind::Alias || callee.decl->kind == ast::Decl::Kind::Struct;
    if (!is_type) throw wrong_kind(callee, "a function or a type");
    const bool inferred =
        meaning && callee.operands.empty() &&
        (meaning->kind == Predeclared::Kind::Shape || meaning->kind == Predeclared::Kind::Array);
    const Type* made = inferred ? infer_type(callee, *meaning, arguments) : type(callee);
    result = construct(made, std::move(arguments), expr.span);
  }

  if (result_used && !result->type) throw Fault(expr.span, "'{}' does not return a value", text(callee.word));
  if (!result_used && must_use) {
    throw Fault(expr.span, "the result of '{}' must be used", text(callee.word))
        .note("to drop it, write '_ = ' before the call");
  }
  return result;
}

const Expr* Resolver::call_function(const Symbol& callee, Exprs arguments, Span span) {
  const typed::Function& function = *callee.function;
  const ast::Decl& decl = *callee.decl;
  if (function.stage) throw Fault(span, "'{}' is an entry point, and cannot be called", decl.name);
  if (arguments.size() != function.parameters.size()) {
    throw wrong_count(span, decl.name, function.parameters.size(), arguments.size())
        .label(decl.span, "it is declared here");
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Symbol& parameter = *function.parameters[i];
    if (arguments[i]->type == parameter.type) continue;
    const bool fits = types_.converts(arguments[i]->type, parameter.type);
    arguments[i] =
        convert(arguments[i], parameter.type,
                fits ? "" : fmt::format("for parameter '{}' of '{}'", parameter.decl->name, decl.name));
  }
  const Expr* result = make(Expr{.kind = Expr::Kind::Call,
                                 .span = span,
                                 .type = function.result,
                                 .symbol = &callee,
                                 .operands = module_.arena.list(arguments)});
  if (function_) function_->calls.push_back(result);
  return result;
}

const Expr* Resolver::call_builtin(const Builtin& builtin, Exprs arguments, Span span) {
  if (builtin.is(ir::kSubgroup)) require(ast::Extension::Subgroups, span, builtin.name);
  std::vector<const Type*> given(arguments.size());
  std::ranges::transform(arguments, given.begin(), &Expr::type);
  const bool constant =
      std::ranges::all_of(arguments, [](const Expr* argument) { return argument->phase == Phase::Const; });
  const Overload overload = choose_overload(builtin, given, constant, types_, span);
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = convert(arguments[i], overload.parameters[i].type);
    if (overload.parameters[i].constant)
      check_constant_argument(builtin, overload.parameters[i], *arguments[i]);
  }
  if (builtin.is(ir::kArithmetic)) return operation(*builtin.op, overload.result, arguments, span);

  if (builtin.is(ir::kSubgroup)) check_operands(*builtin.op, overload.result, arguments, span);
  Expr node{.kind = Expr::Kind::Builtin,
            .severity = std::nullopt,
            .span = span,
            .type = overload.result,
            .builtin = &builtin,
            .operands = module_.arena.list(arguments)};
  if (function_) note_effects(builtin, node);
  return make(node);
}

/// Records what the analyses need to know about a call of a builtin.
void Resolver::note_effects(const Builtin& builtin, Expr& call) {
  const auto only_in = [&](uint8_t stages) {
    function_->restrictions.push_back({call.span, builtin.name, stages});
  };
  if (builtin.synchronizes()) {
    only_in(typed::bit(Stage::Compute));
    call.severity = Severity::Error;
    module_.has_workgroup_collectives = true;
  } else if (builtin.takes_derivatives) {
    only_in(typed::bit(Stage::Fragment));
    call.severity = filters_.derivative_uniformity;
    module_.has_workgroup_collectives = true;
  } else if (builtin.is(ir::kSubgroup)) {
    only_in(typed::bit(Stage::Compute) | typed::bit(Stage::Fragment));
    call.severity = filters_.subgroup_uniformity;
    module_.has_subgroup_collectives = true;
  }
  if (builtin.is(ir::kAtomic) || builtin.op == Op::UniformLoad) {
    note_access(*call.operands[0], builtin.op != Op::AtomicLoad && builtin.op != Op::UniformLoad);
  }
}

const Expr* Resolver::bitcast(const ast::Expr& callee, const Exprs& arguments, Span span) {
  expect_template_arguments(callee, 1, 1);
  const Type* to = type(*callee.operands[0]);
  if (arguments.size() != 1) throw wrong_count(span, "bitcast", 1, arguments.size());
  const Expr* operand = arguments[0];
  for (const Type* side : {to, operand->type}) {
    if (!is_scalar_or_vector(side) || side->scalar == Scalar::Bool) {
      throw Fault(span, "'bitcast' works on numbers and vectors of them, not on '{}'", to_string(side));
    }
  }
  if (is_abstract(operand->type->scalar)) {
    operand = convert(operand, bitcast_source(operand->type, to));
    if (operand->type->scalar == Scalar::F16) require(ast::Extension::F16, span, text(span));
  }
  if (bits_in(operand->type) != bits_in(to)) {
    throw Fault(span, "'bitcast' cannot make the {} bits of '{}' from the {} of '{}'", bits_in(to),
                to_string(to), bits_in(operand->type), to_string(operand->type));
  }
  return operand->type == to ? operand : operation(Op::Bitcast, to, {&operand, 1}, span);
}

/// Infers the type of `vec3(...)`, `mat2x2(...)` or `array(...)` from the arguments.
const Type* Resolver::infer_type(const ast::Expr& callee, const Predeclared& generator,
                                 const Exprs& arguments) {
  const Type* shape = generator.type;
  if (arguments.empty()) {
    if (shape && shape->is(Kind::Vector)) return with_scalar(shape, Scalar::AbstractInt);
    throw Fault(callee.span, "'{}' needs either arguments or template arguments", text(callee.word));
  }
  const Type* element = nullptr;
  for (const Expr* argument : arguments) {
    const Type* own = argument->type;
    if (shape && (own->is(Kind::Vector) || own->is(Kind::Matrix))) own = ir::scalar_type(own->scalar);
    if (shape && !own->is_scalar())
      throw Fault(argument->span, "'{}' cannot be made of '{}'", text(callee.word), to_string(own));
    const Type* common = element ? types_.common(element, own) : own;
    if (!common) {
      throw Fault(argument->span, "the arguments of '{}' mix '{}' and '{}'", text(callee.word),
                  to_string(element), to_string(own));
    }
    element = common;
  }
  if (!shape) {
    require(element, Types::kConstructible, arguments[0]->span, "an array's element");
    return within_limits(types_.table.array(element, arguments.size()), callee.span);
  }
  if (shape->is(Kind::Vector) || is_float(element->scalar)) return with_scalar(shape, element->scalar);
  if (element->scalar == Scalar::AbstractInt) return with_scalar(shape, Scalar::AbstractFloat);
  throw Fault(callee.span, "a matrix holds f32 or f16, not '{}'", to_string(element));
}

const Expr* Resolver::construct(const Type* type, Exprs arguments, Span span) {
  require(type, Types::kConstructible, span, "constructed");
  if (arguments.empty()) return constant(ir::Constant::zero(type), span);

  const Type* first = arguments[0]->type;
  const bool aggregate = type->is(Kind::Array) || type->is(Kind::Struct);
  if (!aggregate && arguments.size() == 1 && first->kind == type->kind &&
      with_scalar(first, type->scalar) == type) {
    return first == type ? arguments[0] : operation(Op::Convert, type, arguments, span);
  }
  if (type->is(Kind::Vector)) return construct_vector(type, std::move(arguments), span);
  if (type->is(Kind::Matrix)) return construct_matrix(type, std::move(arguments), span);
  if (!aggregate && arguments.size() == 1)
    throw Fault(span, "'{}' cannot be converted to '{}'", to_string(first), to_string(type));

  const size_t count = aggregate ? type->count : 1;
  if (arguments.size() != count) throw wrong_count(span, to_string(type), count, arguments.size());
  for (uint32_t i = 0; i < count; ++i) {
    arguments[i] =
        convert(arguments[i], type->part(i), type->is(Kind::Array) ? "as an element" : "for this member");
  }
  return compose(type, arguments, span);
}

const Expr* Resolver::construct_vector(const Type* type, Exprs arguments, Span span) {
  uint64_t components = 0;
  for (const Expr*& argument : arguments) {
    const Type* part =
        argument->type->is(Kind::Vector) ? with_scalar(argument->type, type->scalar) : type->element;
    argument = convert(argument, part, "as part of the vector");
    components += part->scalars;
  }
  if (components != 1 && components != type->count) {
    throw Fault(span, "'{}' has {} components, but is given {}", to_string(type), type->count, components);
  }
  return compose(type, arguments, span);
}

const Expr* Resolver::construct_matrix(const Type* type, Exprs arguments, Span span) {
  const bool by_columns = arguments.size() == type->count;
  if (!by_columns && arguments.size() != type->scalars) {
    throw Fault(span, "'{}' takes {} columns, {} scalars or a matrix of its shape", to_string(type),
                type->count, type->scalars);
  }
  for (const Expr*& argument : arguments) {
    argument =
        convert(argument, by_columns ? type->element : type->element->element, "as part of the matrix");
  }
  if (by_columns) return compose(type, arguments, span);
  Exprs columns;
  for (uint32_t i = 0; i < type->count; ++i) {
    columns.push_back(
        compose(type->element, std::span(arguments).subspan(i * type->rows(), type->rows()), span));
  }
  return compose(type, columns, span);
}

const Expr* Resolver::compose(const Type* type, std::span<const Expr* const> parts, Span span) {
  return fold({.kind = Expr::Kind::Construct, .span = span, .type = type}, parts, [&] {
    std::vector<ir::Constant> values;
    values.reserve(type->count);
    for (const Expr* part : parts) {
      if (type->is(Kind::Vector) && part->type->is(Kind::Vector)) {
        for (uint32_t i = 0; i < part->type->count; ++i) values.push_back(part->value->part(i));
      } else {
        values.push_back(*part->value);
      }
    }
    values.resize(type->count, ir::Constant(values[0]));
    return ir::Constant(type, std::move(values));
  });
}

}  // namespace lanework::wgsl

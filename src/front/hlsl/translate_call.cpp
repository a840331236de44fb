#include <algorithm>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/textures.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;

size_t first_output(const Intrinsic& intrinsic) {
  return (intrinsic.has_destination ? 1 : 0) + intrinsic.inputs;
}

bool takes(const Intrinsic& intrinsic, size_t count) {
  return count >= first_output(intrinsic) + intrinsic.least_outputs &&
         count <= first_output(intrinsic) + intrinsic.most_outputs + intrinsic.optional_inputs;
}

/// Whether the operand is a whole local variable of the current function, which a callee cannot otherwise
/// alias.
bool is_whole_local(const Operand& operand) {
  const Place& place = operand.place;
  return place && !operand.stored && place.component_count == 0 && place.space() == ir::Space::Function &&
         !place.address.pointer->made_by(ir::Op::Access) && place.address.type == operand.root->type();
}

}  // namespace

Value Translator::call(const Expr& expr) {
  const ast::Name& name = expr.name;
  Callees callees{.looks_at_arguments = !name.scope};
  for (const Symbol* symbol : find_all(name)) {
    if (symbol->kind != Symbol::Kind::Functions) return call_object(expr, expr.operands, named(name));
    callees.overloads.add(symbol, visible_before_);
  }
  const bool is_method = callees.overloads.has_method();
  callees.looks_at_arguments &= !is_method;
  if (!is_method && !(name.scope && *name.scope)) callees.intrinsic = find_intrinsic(name.text);
  if (callees.overloads.empty() && !callees.intrinsic) refuse_unsupported_intrinsic(name.text, name.span);
  return call(expr, expr.operands, std::move(callees), self_ ? operand_of(*self_, name.span) : Operand());
}

Value Translator::call_object(const Expr& expr, List<const Expr*> given, const Operand& object) {
  Callees callees;
  if (object.type->scope) callees.overloads.add(object.type->scope->find_member(operator_function("()")));
  if (!callees.overloads.empty()) return call(expr, given, std::move(callees), object);
  Fault fault(expr.name.span, "'{}' is not a function", expr.name.text);
  throw object.root ? fault.label(object.root->name.span, "it is declared here") : std::move(fault);
}

Value Translator::method_call(const Expr& expr) {
  const Operand object = operand(*expr.operands[0]);
  const ast::Name& name = expr.name;
  const List<const Expr*> given = expr.operands.subspan(1);
  Names known;
  if (object.type->is(Kind::Buffer)) {
    for (const Intrinsic& method : methods_of(object.type->buffer.form)) {
      if (known.emplace_back(method.name) == name.text)
        return call(expr, given, {.intrinsic = &method}, object);
    }
  } else if (object.type->is(Kind::Texture)) {
    if (const std::optional<Intrinsic> method = find_texture_method(object.type, name.text, given.size()))
      return call(expr, given, {.intrinsic = &*method}, object);
    list_texture_methods(known);
  } else if (Scope* scope = object.type->scope) {
    const Symbol* symbol = name.scope ? find(name) : scope->find_member(name.text);
    Callees callees;
    callees.overloads.add(symbol);
    if (!callees.overloads.empty()) return call(expr, given, std::move(callees), object);
    if (symbol && symbol->kind == Symbol::Kind::Field) return call_object(expr, given, member(expr, object));
    if (!symbol) scope->list_names(known, visible_before_);
  }
  if (object.type->is_resource()) refuse_unsupported_intrinsic(name.text, name.span);
  throw Fault(name.span, "'{}' has no method '{}'", to_string(object.type), name.text)
      .suggest(name.text, known);
}

std::optional<Value> Translator::call_operator(const Expr& expr, std::string_view symbol, Operands operands) {
  if (std::ranges::none_of(operands, [](const Operand& any) { return any.type->is(Kind::Struct); }))
    return std::nullopt;
  const ast::Name name{operator_function(symbol), expr.name.span};
  const Expr site{.span = expr.span, .name = name};
  const Operand object = operands[0];
  Callees callees;
  if (object.type->scope) callees.overloads.add(object.type->scope->find_member(name.text));
  if (!callees.overloads.empty())
    return call(site, Operands(operands.begin() + 1, operands.end()), callees, object);
  for (const Symbol* functions : scope_->home->find_unqualified(name, visible_before_))
    callees.overloads.add(functions, visible_before_);
  add_associated(callees.overloads, name.text, operands);
  return callees.overloads.empty() ? std::nullopt
                                   : std::optional(call(site, std::move(operands), callees, {}));
}

/// C++'s argument-dependent lookup. Through it, a template also sees the functions that follow it.
void Translator::add_associated(Overloads& overloads, std::string_view name,
                                const Operands& arguments) const {
  std::vector<Scope*> homes;
  const auto add = [&](const Scope* scope) {
    if (std::ranges::count(homes, scope->home) != 0) return;
    overloads.add(homes.emplace_back(scope->home)->find(name),
                  scope_->instantiation ? UINT32_MAX : visible_before_);
  };
  for (const Operand& argument : arguments) {
    const Type* type = argument.type;
    while (type->element) type = type->element;
    if (!type->scope) continue;
    add(type->scope);
    std::ranges::for_each(type->scope->bases(), add);
  }
}

/// Evaluates the arguments. One that any overload may write stays an lvalue.
Value Translator::call(const Expr& expr, List<const Expr*> given, Callees callees, const Operand& object) {
  const Intrinsic* intrinsic = callees.intrinsic;
  const auto is_unknown = [&] { return callees.overloads.empty() && !intrinsic; };
  Operands arguments;
  for (const Expr* argument : given) {
    const size_t at = arguments.size();
    const bool is_place = callees.overloads.writes(at) || is_unknown() ||
                          (intrinsic && ((intrinsic->most_outputs != 0 && at >= first_output(*intrinsic)) ||
                                         (at == 0 && intrinsic->has_destination)));
    arguments.push_back(is_place ? target(*argument) : Operand{value(*argument)});
  }
  if (callees.looks_at_arguments) add_associated(callees.overloads, expr.name.text, arguments);
  if (is_unknown()) {
    Names known = predeclared_type_names();
    list_intrinsics(known);
    throw undeclared(expr.name, "function", std::move(known));
  }
  return call(expr, std::move(arguments), callees, object);
}

/// An integer literal that needs 64 bits prefers an overload that can hold it.
void Translator::widen_literals(Operands& arguments, const Overloads& overloads) {
  for (size_t at = 0; at < arguments.size(); ++at) {
    const auto takes_wide = [&](const Function* f) {
      return at < f->parameters.size() && f->parameters[at].type->is_numeric() &&
             contains(scalar_set(Scalar::I64, Scalar::U64), f->parameters[at].type->base);
    };
    if (!arguments[at].is_literal() || std::ranges::none_of(overloads.functions, takes_wide)) continue;
    if (const Value typed = emit_.concrete(arguments[at]); typed.base() == Scalar::I64)
      arguments[at] = {typed};
  }
}

/// Performs overload resolution. A user-defined function is preferred to the intrinsic of the same name if it
/// matches exactly, or if the intrinsic is not viable.
Value Translator::call(const Expr& expr, Operands arguments, const Callees& callees, const Operand& object) {
  const auto& [overloads, intrinsic, looks_at_arguments] = callees;
  widen_literals(arguments, overloads);
  Candidates candidates;
  for (const Function* function : overloads.functions) {
    if (!expr.name.arguments) candidates.push_back({function});
  }
  std::shared_ptr<const Fault> failure = overloads.refusal;
  for (Template* origin : overloads.templates) {
    try {
      candidates.push_back(instantiate(*origin, expr.name, arguments));
    } catch (Fault& fault) {
      if (fault.diagnostic.span.begin != expr.name.span.begin)
        fault.label(expr.name.span, "it is called here");
      if (!failure) failure = std::make_shared<Fault>(std::move(fault));
    }
  }

  const Choice choice = choose(candidates, arguments);
  const bool may_be_intrinsic =
      intrinsic && takes(*intrinsic, arguments.size()) &&
      std::ranges::all_of(arguments, [](const Operand& a) { return a.type->is_numeric(); });
  if (intrinsic && (overloads.empty() || (may_be_intrinsic && choice.cost != 0)))
    return call(expr, *intrinsic, std::move(arguments), object);
  if (choice.best.empty() && failure && (candidates.empty() || failure->is_unsupported))
    throw Fault(*failure);
  if (candidates.empty()) throw Fault(expr.name.span, "'{}' is not a template", expr.name.text);
  if (choice.best.empty()) throw mismatch(expr, candidates, arguments);
  if (choice.best.size() > 1) throw ambiguity(expr, choice.best, arguments);
  return call(expr, *choice.best[0].function, std::move(arguments), object);
}

/// Calls a user-defined function. `out` and `inout` arguments use copy-in/copy-out, except that an `inout`
/// argument is passed by pointer if the difference cannot be observed.
Value Translator::call(const Expr& expr, const Function& callee, Operands arguments, const Operand& whole) {
  if (callee.owner && whole.type != callee.owner && !(whole.type && derives_from(whole.type, callee.owner)))
    throw Fault(expr.name.span, "'{}' is a method, and needs an object", expr.name.text);
  const Operand object = callee.owner ? as_base(whole, *callee.owner->scope) : whole;
  std::vector<Parameter> parameters = callee.parameters;
  ir::Values passed;
  Receiver receiver;
  std::vector<uint32_t> resources;
  if (callee.owner && object.place && object.place.is_shared()) {
    receiver = {passed.emplace_back(object.place.address.pointer)->type, object.place.address.layout};
  } else if (callee.owner) {
    parameters.insert(parameters.begin(), {.type = callee.owner, .is_out = is_assigned(callee.id)});
    arguments.insert(arguments.begin(), object);
    if (is_writable(object)) survey_.entities[callee.id].objects.push_back(object.root->id);
  }
  note_use(callee.id, expr.name.span);

  const auto is_passed_once = [&](const Operand& argument) {
    return std::ranges::count_if(arguments, [&](const Operand& other) {
             return other.place && other.root == argument.root;
           }) == 1;
  };
  std::vector<std::pair<const Operand*, Address>> copies;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    if (i >= arguments.size()) {
      passed.push_back(emit_.builder.module().constant(parameter.fallback.ir->constant));
      continue;
    }
    Operand& argument = arguments[i];
    if (derives_from(argument.type, parameter.type)) argument = as_base(argument, *parameter.type->scope);
    if (plan_ && parameter.type->is_resource() && !parameter.is_out && argument.is_constant() &&
        argument.ir->bits() != 0) {
      resources.resize(callee.parameters.size());
      resources[i + callee.parameters.size() - parameters.size()] = argument.ir->bits();
      continue;
    }
    if (parameter.is_out && parameter.decl) require_writable(argument);
    if (parameter.is_out && parameter.is_in && parameter.type == argument.type && is_writable(argument) &&
        is_whole_local(argument) && is_passed_once(argument)) {
      passed.push_back(argument.place.address.pointer);
      continue;
    }
    ir::Value* first = parameter.is_in ? emit_.convert(load(argument), parameter.type).ir : nullptr;
    if (!parameter.is_out) {
      passed.push_back(first);
      continue;
    }
    ir::Builder& builder = emit_.at(argument.span).builder;
    const std::string_view name = parameter.decl && parameter.decl->name ? parameter.decl->name.text : "copy";
    ir::Value* copy =
        passed.emplace_back(builder.declare(parameter.type->ir, builder.module().keep(std::string(name))));
    if (first) builder.store(copy, first);
    if (is_writable(argument)) copies.emplace_back(&argument, Address{parameter.type, copy});
  }

  ir::Value* result =
      emit_.at(expr.span).builder.call(code_of(callee, receiver, std::move(resources)), std::move(passed));
  for (const auto& [argument, copy] : copies) assign(*argument, hlsl::load(emit_.at(argument->span), {copy}));
  return {callee.result, result, expr.span};
}

Value Translator::call(const Expr& expr, const Intrinsic& intrinsic, Operands arguments,
                       const Operand& object) {
  const size_t first_input = intrinsic.has_destination ? 1 : 0;
  if (!takes(intrinsic, arguments.size()))
    throw wrong_count(expr, arguments.size(), first_output(intrinsic) + intrinsic.least_outputs,
                      first_output(intrinsic) + intrinsic.most_outputs + intrinsic.optional_inputs);
  const size_t outputs = intrinsic.most_outputs == 0 ? arguments.size() : first_output(intrinsic);
  const bool is_method = expr.kind == Expr::Kind::MethodCall;
  Call call{intrinsic, emit_, layouts_};
  if (intrinsic.has_destination) call.object = atomic_destination(arguments[0], intrinsic.name);
  if (is_method) call.object = pointer_to(object);
  if (intrinsic.counts && object.type->buffer.is_writable) {
    call.counter = pointer_to(object, /*is_counter=*/true).ir;
    call.access_kinds = kCounter;
    note_use(ast::kCountersId, expr.span);
  }
  call.is_row_major = expr.packs_row_major;
  call.outputs_given = arguments.size() - outputs;
  if (const List<ast::TemplateArgument>* given = expr.name.arguments) {
    if (given->size() != 1 || !is_method || !object.type->is(Kind::Buffer))
      throw Fault(expr.name.span, "'{}' does not take these template arguments", expr.name.text);
    const Declared declared = type_argument(given->front());
    call.type_argument = declared.type;
    call.is_row_major = declared.is_row_major.value_or(expr.packs_row_major);
  }
  for (size_t i = first_input; i < outputs; ++i)
    call.inputs.push_back(is_method && arguments[i].type->is(Kind::Sampler) ? pointer_to(arguments[i])
                                                                            : load(arguments[i]));
  for (size_t i = outputs; i < arguments.size(); ++i) require_writable(arguments[i]);

  emit_.at(expr.span);
  const Value result = intrinsic.lower(call);
  for (size_t i = outputs; i < arguments.size(); ++i) {
    call.outputs[i - outputs].span = arguments[i].span;
    assign(arguments[i], call.outputs[i - outputs]);
  }
  if (call.access_kinds != 0) note_access(object, call.access_kinds);
  return {result.type, result.ir, expr.span, result.remake};
}

Value Translator::atomic_destination(const Operand& destination, std::string_view name) {
  require_writable(destination);
  const Place& place = destination.place;
  // Whether `this` is shared depends on the call site, so it is checked for each instance of the method.
  const bool is_not_known_yet = !plan_ && destination.root == self_;
  if (!place.is_shared() && !is_not_known_yet) {
    throw Fault(destination.span, "'{}' works only on buffers and 'groupshared' variables", name)
        .label(destination.root->name.span, "this is each thread's own");
  }
  const Type* type = destination.type;
  if (destination.stored || (place.address.texel && place.address.type->scalars != 1))
    throw Fault(destination.span,
                "'{}' works on a whole integer, not on a bit-field, a cast or a part of a texel", name);
  if (!type->is(Kind::Scalar) || !contains(ir::kInts32And64, type->base))
    throw Fault(destination.span, "'{}' works on an integer of 32 or 64 bits, not on '{}'", name,
                to_string(type));
  if (!place.address.texel) return {type, place.address.pointer, destination.span};
  ir::TextureCall texel = *place.address.texel;
  texel.op = ir::Op::TexelPointer;
  return {type,
          texel.emit(emit_.at(destination.span).builder, module_.types.pointer(ir::Space::Storage, type->ir)),
          destination.span};
}

}  // namespace lanework::hlsl

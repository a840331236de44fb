#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/textures.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;
using Operands = std::vector<Operand>;
using Candidates = std::vector<const Function*>;

size_t least_arguments(const Function& function) {
  size_t count = function.parameters.size();
  while (count > 0 && function.parameters[count - 1].fallback.ir) --count;
  return count;
}

bool takes(const Function& function, size_t count) {
  return count >= least_arguments(function) && count <= function.parameters.size();
}

size_t first_output(const Intrinsic& intrinsic) {
  return (intrinsic.has_destination ? 1 : 0) + intrinsic.inputs;
}

bool takes(const Intrinsic& intrinsic, size_t count) {
  return count >= first_output(intrinsic) + intrinsic.least_outputs &&
         count <= first_output(intrinsic) + intrinsic.most_outputs + intrinsic.optional_inputs;
}

Fault wrong_count(const ast::Expr& call, size_t given, size_t least, size_t most) {
  const std::string from = least == most ? "" : fmt::format("{} {} ", least, least + 1 == most ? "or" : "to");
  return {call.span, "'{}' takes {}{}, but is given {}", call.name.text,
          from,      counted(most, "argument"),          given};
}

std::optional<uint32_t> rank_of(const Value& argument, const Parameter& parameter) {
  if (derives_from(argument.type, parameter.type)) return conversion_rank(argument.type, parameter.type);
  if (parameter.is_out && !conversion_rank(parameter.type, argument.type)) return std::nullopt;
  return parameter.is_in ? conversion_rank(argument.type, parameter.type)
                         : conversion_rank(parameter.type, argument.type);
}

/// Returns a candidate's cost for overload resolution, or nothing if it is not viable. The cost is
/// exponential in the conversion rank, so one poor conversion outweighs many slightly better ones.
std::optional<uint64_t> cost_of(const Function& function, const Operands& arguments) {
  if (!takes(function, arguments.size())) return std::nullopt;
  uint64_t cost = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<uint32_t> rank = rank_of(arguments[i], function.parameters[i]);
    if (!rank) return std::nullopt;
    cost += (uint64_t{1} << 4 * *rank) - 1;
  }
  return cost;
}

/// Of two candidates that cost the same, the one with the lower generality wins: a function before a
/// template, a template with fewer parameters that take any type before another, and a definition before a
/// declaration.
size_t generality_of(const Function& function) {
  const ast::Decl& decl = *function.decl;
  if (!decl.template_parameters) return 0;
  const auto takes_any = [&](const ast::Decl* parameter) {
    return parameter->lengths.empty() &&
           std::ranges::any_of(*decl.template_parameters, [&](const ast::Decl* own) {
             return own->name.text == parameter->type->name.text;
           });
  };
  return 2 * (1 + std::ranges::count_if(decl.members, takes_any)) + (decl.body ? 0 : 1);
}

struct Choice {
  Candidates best;
  uint64_t cost = UINT64_MAX;
};

Choice choose(const Candidates& candidates, const Operands& arguments) {
  Choice choice;
  for (const Function* candidate : candidates) {
    const std::optional<uint64_t> cost = cost_of(*candidate, arguments);
    if (cost && *cost < choice.cost) choice = {{}, *cost};
    if (cost != choice.cost) continue;
    if (!choice.best.empty() && generality_of(*candidate) < generality_of(*choice.best[0]))
      choice.best.clear();
    if (choice.best.empty() || generality_of(*candidate) == generality_of(*choice.best[0]))
      choice.best.push_back(candidate);
  }
  return choice;
}

template <typename Typed>
std::string list_types(const std::vector<Typed>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Typed& item : items) names.push_back(to_string(item.type));
  return fmt::format("({})", fmt::join(names, ", "));
}

Fault with_candidates(Fault fault, const Candidates& candidates) {
  constexpr size_t kMostShown = 4;
  for (const Function* candidate : std::span(candidates).first(std::min(candidates.size(), kMostShown)))
    fault.label(candidate->decl->name.span, "this one takes {}", list_types(candidate->parameters));
  if (candidates.size() > kMostShown) fault.note("and {} more", candidates.size() - kMostShown);
  return fault;
}

Fault mismatch(const ast::Expr& call, const Candidates& candidates, const Operands& arguments) {
  if (candidates.size() > 1)
    return with_candidates({call.span, "no overload of '{}' takes {}", call.name.text, list_types(arguments)},
                           candidates);
  const Function& only = *candidates[0];
  if (!takes(only, arguments.size())) {
    return wrong_count(call, arguments.size(), least_arguments(only), only.parameters.size())
        .label(only.decl->name.span, "it is declared here");
  }
  size_t wrong = 0;
  while (rank_of(arguments[wrong], only.parameters[wrong])) ++wrong;
  const Parameter& parameter = only.parameters[wrong];
  return Fault(arguments[wrong].span, "argument {} of '{}' must be '{}', not '{}'", wrong + 1, call.name.text,
               to_string(parameter.type), to_string(arguments[wrong].type))
      .label(parameter.decl->name.span, "the parameter is here");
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
  const Symbol* symbol = find(name);
  if (symbol && (symbol->type() || symbol->kind == Symbol::Kind::Field)) {
    const Operand object = named(name);
    if (const Symbol* functions =
            object.type->scope ? object.type->scope->find_member("operator()") : nullptr)
      return call(expr, expr.operands, functions, nullptr, object);
  }
  if (symbol && symbol->kind != Symbol::Kind::Functions)
    throw Fault(name.span, "'{}' is not a function", name.text)
        .label(symbol->name.span, "it is declared here");
  const bool hides_intrinsic =
      (name.scope && *name.scope) || (symbol && std::ranges::any_of(symbol->overloads, &Function::owner));
  const Intrinsic* intrinsic = hides_intrinsic ? nullptr : find_intrinsic(name.text);
  if (!symbol && !intrinsic) {
    refuse_unsupported_intrinsic(name.text, name.span);
    Names known = predeclared_type_names();
    list_intrinsics(known);
    throw undeclared(name, "function", std::move(known));
  }
  return call(expr, expr.operands, symbol, intrinsic, self_ ? operand_of(*self_, name.span) : Operand());
}

Value Translator::method_call(const Expr& expr) {
  const Operand object = operand(*expr.operands[0]);
  const ast::Name& name = expr.name;
  const List<const Expr*> given = expr.operands.subspan(1);
  Names known;
  if (object.type->is(Kind::Buffer)) {
    for (const Intrinsic& method : methods_of(object.type->buffer.form)) {
      if (known.emplace_back(method.name) == name.text) return call(expr, given, nullptr, &method, object);
    }
  } else if (object.type->is(Kind::Texture)) {
    if (const std::optional<Intrinsic> method = find_texture_method(object.type, name.text, given.size()))
      return call(expr, given, nullptr, &*method, object);
    list_texture_methods(known);
  } else if (Scope* scope = object.type->scope) {
    const Symbol* symbol = name.scope ? find(name) : scope->find_member(name.text);
    if (symbol && symbol->kind == Symbol::Kind::Functions) return call(expr, given, symbol, nullptr, object);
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
  if (const Symbol* methods = object.type->scope ? object.type->scope->find_member(name.text) : nullptr)
    return call(site, Operands(operands.begin() + 1, operands.end()), methods, nullptr, object);
  // Only a global function is left, which a method of the same name must not hide.
  const Symbol* functions = name ? scopes_.front().find(name.text) : nullptr;
  if (!functions) functions = name ? find(name) : nullptr;
  return functions ? std::optional(call(site, std::move(operands), functions, nullptr, {})) : std::nullopt;
}

/// Evaluates the arguments. One that any overload may write stays an lvalue.
Value Translator::call(const Expr& expr, List<const Expr*> given, const Symbol* functions,
                       const Intrinsic* intrinsic, const Operand& object) {
  Candidates candidates;
  if (functions) candidates.assign(functions->overloads.begin(), functions->overloads.end());
  Operands arguments;
  for (const Expr* argument : given) {
    const size_t at = arguments.size();
    const auto writes = [&](const auto* any) {
      return at < any->decl->members.size() && any->decl->members[at]->type->has(ast::kOut);
    };
    const bool is_place = std::ranges::any_of(candidates, writes) ||
                          (functions && std::ranges::any_of(functions->templates, writes)) ||
                          (intrinsic && ((intrinsic->most_outputs != 0 && at >= first_output(*intrinsic)) ||
                                         (at == 0 && intrinsic->has_destination)));
    arguments.push_back(is_place ? target(*argument) : Operand{value(*argument)});
    // An integer literal that needs 64 bits prefers an overload that can hold it.
    const auto takes_wide = [&](const Function* f) {
      return at < f->parameters.size() && f->parameters[at].type->is_numeric() &&
             contains(scalar_set(Scalar::I64, Scalar::U64), f->parameters[at].type->base);
    };
    if (!is_place && arguments[at].is_literal() && std::ranges::any_of(candidates, takes_wide)) {
      if (const Value typed = emit_.concrete(arguments[at]); typed.base() == Scalar::I64)
        arguments[at] = {typed};
    }
  }
  return call(expr, std::move(arguments), functions, intrinsic, object);
}

/// Performs overload resolution. A user-defined function is preferred to the intrinsic of the same name if it
/// matches exactly, or if the intrinsic is not viable.
Value Translator::call(const Expr& expr, Operands arguments, const Symbol* functions,
                       const Intrinsic* intrinsic, const Operand& object) {
  Candidates candidates;
  std::shared_ptr<const Fault> failure = functions ? functions->refusal : nullptr;
  if (functions) {
    std::ranges::copy_if(functions->overloads, std::back_inserter(candidates), [&](const Function* f) {
      return f->order < visible_before_ && !expr.name.arguments;
    });
    for (const Template* origin : functions->templates) {
      try {
        candidates.push_back(&instantiate(*origin, expr.name, arguments));
      } catch (const Fault& fault) {
        if (!failure)
          failure = std::make_shared<Fault>(Fault(fault).label(expr.name.span, "it is called here"));
      }
    }
  }

  const Choice choice = choose(candidates, arguments);
  const bool may_be_intrinsic =
      intrinsic && takes(*intrinsic, arguments.size()) &&
      std::ranges::all_of(arguments, [](const Operand& a) { return a.type->is_numeric(); });
  if (intrinsic && (candidates.empty() || (may_be_intrinsic && choice.cost != 0)))
    return call(expr, *intrinsic, std::move(arguments), object);
  if (choice.best.empty() && failure && (candidates.empty() || failure->is_unsupported))
    throw Fault(*failure);
  if (candidates.empty()) throw Fault(expr.name.span, "'{}' is not a template", expr.name.text);
  if (choice.best.empty()) throw mismatch(expr, candidates, arguments);
  if (choice.best.size() > 1) {
    throw with_candidates(
        {expr.span, "several overloads of '{}' fit {} equally well", expr.name.text, list_types(arguments)},
        choice.best);
  }
  return call(expr, *choice.best[0], std::move(arguments), object);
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

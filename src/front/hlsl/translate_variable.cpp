#include <algorithm>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/token.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;

/// The most scalars that a never-assigned local may have to become an SSA value. Larger ones are kept in
/// memory for indexing.
constexpr uint64_t kLargestNamedValue = 16;

void require_initializer(const ast::Decl& decl, std::string_view why) {
  if (!decl.value)
    throw Fault(decl.name.span, "'{}' needs an initialiser, since it is {}", decl.name.text, why);
}

bool has_effects(const ir::Block& code) {
  bool found = false;
  ir::walk(code, [&](const ir::Inst& inst) { found |= inst.is(ir::kEffect); });
  return found;
}

}  // namespace

void Translator::declare_variable(const Decl& decl) {
  const ast::TypeName& name = *decl.type;
  if (name.has(ast::kIn) || name.has(ast::kOut))
    throw Fault(name.span, "only a parameter can be 'in', 'out' or 'inout'");
  if (decl.name.scope) return declare_static_member(decl);
  const Declared declared = type_of(decl, /*may_be_open=*/true);
  if (decl.annotations->width) throw Fault(decl.annotations->width->span, "only a member can be a bit-field");
  if (const ast::Attribute* id = find_attribute(decl, "constant_id"))
    return declare_override(decl, declared, *id);
  if (name.has(ast::kStatic) || name.has(ast::kGroupshared)) return declare_static(decl, declared);
  if (function_) return declare_local(decl, declared);
  if (scope_->instantiation) throw Fault(name.span, "a variable that is a template must be 'static const'");
  declared.type->holds_resources ? declare_resources(decl, declared) : declare_uniform(decl, declared);
}

/// Defines a constant that its struct has only announced.
void Translator::declare_static_member(const Decl& decl) {
  Scope& home = home_of(decl);
  const Symbol* announced = home.find(decl.name.text);
  if (function_ || !announced || announced->kind != Symbol::Kind::Refused)
    throw Fault(decl.name.span,
                "only a 'static const' member with no value yet can be defined outside its scope");
  home.remove(decl.name.text);
  Scope& scope = scope_->instantiation ? *scope_ : scopes_.emplace_back(&home);
  within(scope, [&] { declare_static(decl, type_of(decl, /*may_be_open=*/true)); });
  home.add(*scope.find(decl.name.text)).order = 0;
}

/// An override is a constant whose value the caller may replace.
void Translator::declare_override(const Decl& decl, const Declared& declared,
                                  const ast::Attribute& attribute) {
  const Type* type = declared.type;
  if (attribute.arguments.size() != 1) throw Fault(attribute.span, "'vk::constant_id' takes one number");
  if (!type->is(Kind::Scalar) || function_)
    throw Fault(decl.type->span, "a specialisation constant is a scalar, declared outside functions");
  require_initializer(decl, "a specialisation constant");
  const uint32_t number = whole_number(*attribute.arguments[0], "a constant's id", 0);
  for (const Survey::Override& other : survey_.overrides) {
    if (other.info.id == number || other.info.name == decl.name.text)
      throw Fault(attribute.span, "two specialisation constants have this id or name")
          .label(survey_.entities[other.id].name.span, "the other is here");
  }
  const Value fallback = constant(*decl.value, type, "the default of a specialisation constant");
  const auto given = input_.overrides.find(survey_.overrides.size());
  Symbol& symbol = add(decl, Symbol::Kind::Value);
  symbol.is_const = true;
  symbol.global = symbol.id;
  symbol.value = given == input_.overrides.end() ? fallback : emit_.constant(type, given->second);
  survey_.entities[symbol.id].rests_on_override = true;
  survey_.overrides.push_back({symbol.id, {std::string(decl.name.text), number, type->base, true}});
}

void Translator::declare_local(const Decl& decl, const Declared& declared) {
  if (declared.is_const) require_initializer(decl, "const");
  const auto [type, first] = initializer(decl, declared.type);
  Symbol& symbol = add(decl, Symbol::Kind::Value);
  symbol.is_const = declared.is_const;
  define(symbol, type, first, decl.value ? join(decl.name.span, decl.value->span) : decl.name.span);
}

/// Defines a local or a parameter. One that is never assigned can be an SSA value with no memory, and then
/// also appears as a plain value in exported code.
void Translator::define(Symbol& symbol, const Type* type, const Value& first, Span span) {
  ir::Builder& builder = emit_.at(span).builder;
  const std::string_view name = builder.module().keep(std::string(symbol.name.text));
  const bool is_fixed = first.ir && (symbol.is_const || !is_assigned(symbol.id));
  const bool needs_no_copy = first.ir && first.ir->kind == ir::Value::Kind::Parameter;
  if ((is_fixed && first.is_constant() && (symbol.is_const || !scope_->declaration_block)) ||
      (is_fixed && !scope_->declaration_block && (type->scalars <= kLargestNamedValue || needs_no_copy))) {
    if (!first.is_constant() && first.ir->name.empty()) first.ir->name = name;
    if (plan_ && plan_->purpose == ir::Purpose::Tracing && !type->is_resource())
      builder.emit(ir::Op::Name, first.ir->type, {first.ir})->name = name;
    symbol.value = first;
    return;
  }
  symbol.kind = Symbol::Kind::Variable;
  symbol.address = {type, builder.in(scope_->declaration_block ? *scope_->declaration_block : builder.block())
                              .declare(type->ir, name)};
  if (first.ir && !(first.is_constant() && first.ir->constant.is_zero()))
    builder.store(symbol.address.pointer, first.ir);
}

Translator::Initialized Translator::initializer(const Decl& decl, const Type* type) {
  if (!decl.value) return {type};
  const Expr& given = *decl.value;
  const bool is_open = !decl.lengths.empty() && !decl.lengths[0];
  if (given.kind != Expr::Kind::Braces) {
    const Value whole = value(given);
    if (is_open)
      type = types_.array(type, whole.type->is(Kind::Array) ? whole.type->count : 1, decl.name.span);
    return {type, emit_.convert(whole, type)};
  }

  Values items;
  list_items(given, items);
  uint64_t scalars = 0;
  for (const Value& item : items) scalars += item.type->scalars;
  if (is_open && type->scalars != 0) {
    const uint64_t count = (scalars + type->scalars - 1) / type->scalars;
    type = types_.array(type, std::clamp<uint64_t>(count, 1, UINT32_MAX), decl.name.span);
  }
  if (type->scalars != scalars || (is_open && scalars == 0)) {
    throw Fault(given.span, "'{}' needs {}, but this list has {}", to_string(type),
                counted(type->scalars, "scalar"), scalars);
  }
  return {type, emit_.at(given.span).gather(type, std::move(items))};
}

/// Flattens an initialiser list, since HLSL ignores inner braces.
void Translator::list_items(const Expr& list, Values& items) {
  for (const Expr* item : list.operands) {
    if (item->kind == Expr::Kind::Braces) {
      list_items(*item, items);
    } else if (items.emplace_back(value(*item)).type->is(Kind::Void)) {
      throw Fault(item->span, "a list cannot hold '{}'", to_string(items.back().type));
    }
  }
}

void Translator::declare_static(const Decl& decl, const Declared& declared) {
  const bool is_shared = decl.type->has(ast::kGroupshared);
  if (is_shared && function_)
    throw Fault(decl.name.span, "a 'groupshared' variable must be declared outside functions");
  if (is_shared && decl.value)
    throw Fault(decl.value->span, "a 'groupshared' variable cannot have an initialiser");
  if (declared.is_constant_buffer || (is_shared && declared.type->holds_resources))
    throw unsupported(decl.name.span, "'static' constant buffers and 'groupshared' resources");
  if (declared.is_const) require_initializer(decl, "const");

  ir::Block code;
  const uint32_t id = id_of(decl);
  const Setting user(user_, function_ ? *user_ : id);
  const Setting reads(has_read_override_, false);
  const auto [type, first] = emit_.inside(code, [&] { return initializer(decl, declared.type); });
  survey_.entities[id].rests_on_override = has_read_override_;
  const bool is_late = first.ir && (!first.is_constant() || has_effects(code));

  Symbol& symbol = add(decl, Symbol::Kind::Value);
  symbol.is_const = declared.is_const;
  if (has_read_override_ || type->holds_resources) symbol.global = id;
  if (declared.is_const && !is_late) {
    symbol.value = first;
    return;
  }
  symbol.kind = Symbol::Kind::Variable;
  if (is_late && !function_ && scope_->instantiation)
    throw unsupported(decl.value->span, "a template's static members whose initialisers are not constant");
  symbol.global = id;
  symbol.address = {
      type, add_variable(id, {.name = keep(decl.name.text),
                              .space = is_shared ? ir::Space::Workgroup : ir::Space::Private,
                              .type = type->ir,
                              .span = decl.name.span,
                              .initializer = first.ir && !is_late ? first.ir->constant : ir::Constant()})};
  if (is_late && function_) return initialize_once(symbol, std::move(code), first);
  if (is_late) late_statics_.push_back({&decl, scope_, &symbol});
  if (has_effects(code)) survey_.always_reached.push_back(id);
}

/// Initialises a local static that has a non-constant initialiser, the first time control reaches it.
void Translator::initialize_once(const Symbol& symbol, ir::Block code, const Value& first) {
  const Span span = symbol.name.span;
  note_use(symbol.id, span);
  ir::Value* is_set = add_variable(symbol.id, {.name = keep(fmt::format("{}_is_set", symbol.name.text)),
                                               .space = ir::Space::Private,
                                               .type = ir::scalar_type(Scalar::Bool),
                                               .span = span});
  ir::Builder& builder = emit_.at(span).builder;
  ir::Inst* choice = builder.if_(emit_.apply(ir::Op::Not, is_set->type->element, {builder.load(is_set)}));
  emit_.inside(code, [&] {
    builder.store(symbol.address.pointer, first.ir);
    builder.store(is_set, builder.boolean(true));
  });
  choice->blocks[0] = std::move(code);
  for (ir::Block& side : choice->blocks) builder.in(side).exit(choice);
}

/// Runs the non-constant initialisers of global statics, at the start of the entry point.
void Translator::initialize_late_statics() {
  const uint32_t own_horizon = visible_before_;
  for (const auto& [decl, scope, symbol] : late_statics_) {
    if (!is_wanted(decl->id)) continue;
    visible_before_ = decl->id;
    within(*scope, [&] {
      const Value first = initializer(*decl, type_of(*decl, /*may_be_open=*/true).type).value;
      store(emit_.at(decl->name.span), {symbol->address}, first);
    });
  }
  visible_before_ = own_horizon;
}

/// Creates a module variable, or returns the existing one, since all instances of a method share its statics.
ir::Value* Translator::add_variable(uint32_t id, ir::Variable variable) {
  ir::Value*& pointer = variables_[{id, variable.name}];
  if (!pointer) pointer = (is_wanted(id) ? module_ : spare_).add_variable(std::move(variable))->pointer;
  return pointer;
}

}  // namespace lanework::hlsl

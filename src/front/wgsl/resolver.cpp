// Resolves declarations. The rest of the resolver is in resolve_*.cpp.
#include "front/wgsl/resolver.h"

#include <bit>

namespace lanework::wgsl {
namespace {

using ir::Space;
using typed::Expr;
using typed::Stage;
using DeclKind = ast::Decl::Kind;

constexpr size_t kMostParameters = 255;
constexpr uint32_t kLargestOverrideId = 65535;

}  // namespace

Resolver::Resolver(typed::Module& module, const GivenValues* overrides)
    : module_(module), types_(module.types), overrides_(overrides) {
  filters_ = filtered(module.syntax.diagnostics, true);
}

typed::Symbol& Resolver::symbol_of(const ast::Decl& decl) {
  Symbol& symbol = module_.symbols[decl.id];
  symbol.decl = &decl;
  return symbol;
}

void Resolver::resolve(const ast::Decl& global) {
  switch (global.kind) {
    case DeclKind::Const: return constant_declaration(global);
    case DeclKind::Override: return override_declaration(global);
    case DeclKind::Assertion: return assertion(global);
    case DeclKind::Struct: return structure(global);
    case DeclKind::Function: return function(global);
    case DeclKind::Alias:
      allow(global.attributes, {}, "an alias");
      symbol_of(global).type = type(*global.type);
      return;
    default: variable(global);
  }
}

const typed::Stmt* Resolver::local(const ast::Decl& decl, Span span) {
  if (decl.kind == DeclKind::Const || decl.kind == DeclKind::Assertion) {
    resolve(decl);
    return nullptr;
  }
  Symbol& symbol = symbol_of(decl);
  if (decl.kind == DeclKind::Var) {
    const Expr* first = variable(decl);
    return make(Stmt{.kind = Stmt::Kind::Var, .span = span, .symbol = &symbol, .value = first});
  }
  const Expr* named = initializer(decl, Phase::Runtime, symbol.type);
  if (symbol.type->is(Type::Kind::Pointer)) {
    symbol.root = &root_of(*named);
    symbol.partial = is_partial(*named);
  }
  return make(Stmt{.kind = Stmt::Kind::Let, .span = span, .symbol = &symbol, .value = named});
}

/// Sets `declared` to a declaration's type. Returns the initializer converted to that type, or null.
const Expr* Resolver::initializer(const ast::Decl& decl, Phase latest, const Type*& declared) {
  if (!decl.type && !decl.value) throw Fault(decl.span, "'{}' needs a type or an initializer", decl.name);
  if (decl.type) declared = type(*decl.type);
  if (!decl.value) return nullptr;
  const Expr* first =
      value(*decl.value, latest,
            decl.kind == DeclKind::Const ? "the value of a 'const'" : "an initializer outside a function");
  if (!decl.type) declared = decl.kind == DeclKind::Const ? first->type : types_.concrete(first->type);
  return convert(first, declared, "as the initializer");
}

void Resolver::constant_declaration(const ast::Decl& decl) {
  allow(decl.attributes, {}, "a constant");
  Symbol& symbol = symbol_of(decl);
  symbol.value = initializer(decl, Phase::Const, symbol.type)->value;
}

void Resolver::assertion(const ast::Decl& decl) {
  allow(decl.attributes, {}, "an assertion");
  const Expr* claim = convert(value(*decl.value, Phase::Const, "an assertion"), ir::scalar_type(Scalar::Bool),
                              "as an assertion");
  if (claim->value->is_zero()) throw Fault(decl.value->span, "this assertion is false");
}

void Resolver::override_declaration(const ast::Decl& decl) {
  allow(decl.attributes, {Attr::Id}, "an override");
  Symbol& symbol = symbol_of(decl);
  const bool given = overrides_ && overrides_->contains(&decl);
  const Scoped replaced(evaluating_, !given);
  const Expr* fallback = initializer(decl, Phase::Override, symbol.type);
  if (!symbol.type->is_scalar())
    throw Fault(decl.span, "an override must be a scalar, not '{}'", to_string(symbol.type));
  if (overrides_) {
    if (!given && !fallback)
      throw Fault(decl.span, "the override '{}' has no default, and was given no value", decl.name);
    symbol.value = given ? &overrides_->at(&decl) : fallback->value;
    return;
  }

  symbol.override_id = number(decl.attributes, Attr::Id);
  if (!symbol.override_id) return;
  const Span span = find(decl.attributes, Attr::Id)->span;
  if (*symbol.override_id > kLargestOverrideId)
    throw Fault(span, "an override's id can be at most {}", kLargestOverrideId);
  if (const auto [first, is_new] = override_ids_.emplace(*symbol.override_id, span); !is_new) {
    throw Fault(span, "two overrides have the id {}", *symbol.override_id)
        .label(first->second, "the other is here");
  }
}

/// Resolves a `var` declaration. Returns its initializer, or null.
const Expr* Resolver::variable(const ast::Decl& decl) {
  Symbol& symbol = symbol_of(decl);
  const List<ast::Expr*> qualifiers = decl.qualifiers;
  if (qualifiers.size() > 2)
    throw Fault(qualifiers[2]->span, "'var' takes only an address space and an access mode");
  Space space = decl.global ? Space::Handle : Space::Function;
  if (!qualifiers.empty()) space = enumerant(*qualifiers[0], Predeclared::Kind::Space).space;
  if (decl.global == (space == Space::Function)) {
    throw Fault(qualifiers[0]->span, "a '{}' variable must be declared {} a function", name_of(space),
                decl.global ? "in" : "outside");
  }

  const Type* stored = nullptr;
  const Expr* first = initializer(decl, decl.global ? Phase::Override : Phase::Runtime, stored);
  if (space == Space::Handle && !stored->is(Type::Kind::Opaque)) {
    throw Fault(decl.span, "a variable outside a function needs an address space, as in 'var<private> {}'",
                decl.name);
  }
  if (first && space != Space::Function && space != Space::Private) {
    throw Fault(decl.value->span, "a '{}' variable cannot have an initializer", name_of(space));
  }
  symbol.type = space == Space::Handle ? types_.table.pointer(space, stored, ir::AccessMode::Read)
                                       : pointer_to(stored, decl.type ? decl.type->span : decl.span, space,
                                                    qualifiers.size() == 2 ? qualifiers[1] : nullptr);
  if (first) symbol.value = first->constant();
  if (symbol.is_resource()) {
    bind_resource(symbol);
  } else {
    allow(decl.attributes, {}, "a variable that is no buffer, texture or sampler");
  }
  return first;
}

void Resolver::bind_resource(Symbol& variable) {
  const ast::Decl& decl = *variable.decl;
  allow(decl.attributes, {Attr::Group, Attr::Binding}, "a variable");
  const std::optional<uint32_t> group = number(decl.attributes, Attr::Group);
  const std::optional<uint32_t> binding = number(decl.attributes, Attr::Binding);
  if (!group || !binding) throw Fault(decl.span, "'{}' needs both '@group' and '@binding'", decl.name);
  variable.group = *group;
  variable.binding = *binding;
}

void Resolver::structure(const ast::Decl& decl) {
  allow(decl.attributes, {}, "a struct");
  std::vector<ir::Member> members;
  std::vector<Io> roles;
  std::unordered_map<std::string_view, Span> names;
  for (const ast::Decl* part : decl.parts) {
    if (const auto [first, is_new] = names.emplace(part->name, part->span); !is_new) {
      throw Fault(part->span, "'{}' has two members named '{}'", decl.name, part->name)
          .label(first->second, "the first is here");
    }
    members.push_back(struct_member(*part, part == decl.parts.back()));
    roles.push_back(io(part->attributes, members.back().type, part->span));
  }
  check_locations(roles);
  const Type* made =
      within_limits(types_.table.structure(std::string(decl.name), std::move(members)), decl.span);
  symbol_of(decl).type = made;
  member_io_[made] = std::move(roles);
}

ir::Member Resolver::struct_member(const ast::Decl& decl, bool last) {
  allow(decl.attributes,
        {Attr::Align, Attr::Size, Attr::Builtin, Attr::Location, Attr::BlendSrc, Attr::Interpolate,
         Attr::Invariant},
        "a member");
  ir::Member member{std::string(decl.name), type(*decl.type)};
  if (!member.type->is_runtime_array()) {
    require(member.type, Types::kFixedSize, decl.type->span, "a member");
  } else if (!last) {
    throw Fault(decl.type->span, "only the last member can be a run-time sized array");
  }
  if (const std::optional<uint32_t> align = number(decl.attributes, Attr::Align)) {
    const Span span = find(decl.attributes, Attr::Align)->span;
    if (!std::has_single_bit(*align))
      throw Fault(span, "an alignment must be a power of two, not {}", *align);
    if (*align < member.type->align)
      throw Fault(span, "'{}' needs an alignment of at least {}", to_string(member.type), member.type->align);
    member.align = *align;
  }
  if (const std::optional<uint32_t> size = number(decl.attributes, Attr::Size)) {
    const Span span = find(decl.attributes, Attr::Size)->span;
    require(member.type, Types::kFixedSize, span, "given a size");
    if (*size < member.type->size)
      throw Fault(span, "'{}' needs a size of at least {}", to_string(member.type), member.type->size);
    member.size = *size;
  }
  return member;
}

void Resolver::function(const ast::Decl& decl) {
  allow(decl.attributes,
        {Attr::Compute, Attr::Vertex, Attr::Fragment, Attr::WorkgroupSize, Attr::MustUse, Attr::Diagnostic},
        "a function");
  const Scoped filters(filters_, filtered(decl.attributes));
  const Scoped current(function_, &module_.functions.emplace_back(typed::Function{.decl = &decl}));
  symbol_of(decl).function = function_;
  choose_stage(decl);

  if (decl.parts.size() > kMostParameters) {
    throw Fault(decl.parts[kMostParameters]->span,
                "a function has more than {} parameters, which is the limit", kMostParameters);
  }
  for (const ast::Decl* part : decl.parts) parameter(*part);
  if (decl.type) {
    function_->result = type(*decl.type);
    require(function_->result, Types::kConstructible, decl.type->span, "returned");
  }
  if (const ast::Attribute* must_use = find(decl.attributes, Attr::MustUse)) {
    if (!decl.type) throw Fault(must_use->span, "'@must_use' needs a function that returns a value");
    function_->must_use = true;
  }
  if (function_->stage) {
    entry_point(decl);
  } else {
    allow(decl.result_attributes, {}, "the result of a function that is no entry point");
  }

  function_->body = block(*decl.body);
  if (decl.type && (function_->body.behaviors & typed::kNext)) {
    const uint32_t end = decl.body->span.end;
    throw Fault({end - 1, end}, "'{}' can reach its end without returning a value", decl.name);
  }
}

void Resolver::choose_stage(const ast::Decl& decl) {
  for (const auto& [kind, stage] : {std::pair{Attr::Compute, Stage::Compute},
                                    {Attr::Vertex, Stage::Vertex},
                                    {Attr::Fragment, Stage::Fragment}}) {
    const ast::Attribute* attribute = find(decl.attributes, kind);
    if (attribute && std::exchange(function_->stage, stage))
      throw Fault(attribute->span, "a function can have only one stage");
  }
  const ast::Attribute* size = find(decl.attributes, Attr::WorkgroupSize);
  const bool computes = function_->stage == Stage::Compute;
  if (computes && !size) throw Fault(decl.span, "a '@compute' entry point needs '@workgroup_size'");
  if (size && !computes) throw Fault(size->span, "'@workgroup_size' needs a '@compute' entry point");
  if (size) workgroup_size(*size);
}

void Resolver::parameter(const ast::Decl& decl) {
  if (!function_->stage) allow(decl.attributes, {}, "a parameter of a function that is no entry point");
  Symbol& symbol = symbol_of(decl);
  symbol.type = type(*decl.type);
  if (types_.is(symbol.type, Types::kPlain))
    require(symbol.type, Types::kConstructible, decl.type->span, "a parameter");
  function_->parameters.push_back(&symbol);
}

}  // namespace lanework::wgsl

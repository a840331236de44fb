#include "front/wgsl/number.h"
#include "front/wgsl/resolver.h"

namespace lanework::wgsl {
namespace {

using typed::Expr;
using Kind = Expr::Kind;
using DeclKind = ast::Decl::Kind;

/// The type of an expression's value, once it is loaded.
const Type* value_type(const Expr& expr) { return expr.is_reference ? expr.type->element : expr.type; }

/// Whether the explicit conversion `to(value)` is valid, so that an error message can suggest it.
bool converts_explicitly(const Type* from, const Type* to) {
  return is_scalar_or_vector(from) && from->kind == to->kind && from->count == to->count;
}

/// Returns the first name in an expression whose value is not yet known in `phase`, or null.
const ast::Expr* late_name(const ast::Expr& root, typed::Phase phase) {
  std::vector<const ast::Expr*> pending{&root};
  while (!pending.empty()) {
    const ast::Expr* expr = pending.back();
    pending.pop_back();
    if (const ast::Decl* decl = expr->decl) {
      const bool is_type = decl->kind == DeclKind::Alias || decl->kind == DeclKind::Struct;
      const bool is_early = decl->kind == DeclKind::Const ||
                            (decl->kind == DeclKind::Override && phase == typed::Phase::Override);
      if (!is_type && !is_early) return expr;
    }
    pending.insert(pending.end(), expr->operands.rbegin(), expr->operands.rend());
  }
  return nullptr;
}

}  // namespace

const Expr* Resolver::expression(const ast::Expr& expr) {
  switch (expr.kind) {
    case ast::Expr::Kind::Literal: return literal(expr);
    case ast::Expr::Kind::Name: return name(expr);
    case ast::Expr::Kind::Call: return call(expr, true);
    case ast::Expr::Kind::Index: return index(expr);
    case ast::Expr::Kind::Member: return member(expr);
    case ast::Expr::Kind::Unary: return unary(expr);
    case ast::Expr::Kind::Binary: break;
  }
  return chain(expr);
}

const Expr* Resolver::value(const ast::Expr& expr, Phase latest, std::string_view what) {
  const Expr* result = value(expr);
  if (result->phase <= latest) return result;
  const std::string_view needed =
      latest == Phase::Const ? "a constant expression" : "made of constants and overrides";
  const ast::Expr* late = late_name(expr, latest);
  if (!late) throw Fault(expr.span, "{} must be {}", what, needed);
  throw Fault(late->span, "{} must be {}, and cannot use '{}'", what, needed, late->decl->name)
      .label(late->decl->span, "it is declared here");
}

const Expr* Resolver::constant(ir::Constant value, Span span, Phase phase) {
  const ir::Constant& kept = module_.constants.emplace_back(std::move(value));
  return make(Expr{.phase = phase, .span = span, .type = kept.type(), .value = &kept});
}

void Resolver::note_access(const Expr& view, bool writes) {
  const Symbol& root = root_of(view);
  if (function_ && (root.decl->global || !root.is_variable())) function_->accesses.push_back({&root, writes});
}

const Expr* Resolver::load(const Expr* expr) {
  if (expr->is_swizzled_reference()) {
    Expr loaded = *expr;
    loaded.operands = module_.arena.list({load(expr->operands[0])});
    return make(loaded);
  }
  if (!expr->is_reference) return expr;
  const Type* type = expr->type->element;
  if (type->is(Type::Kind::Atomic))
    throw Fault(expr->span, "an atomic cannot be read directly; use 'atomicLoad'");
  if (!type->is(Type::Kind::Opaque)) require(type, Types::kConstructible, expr->span, "used as a value");
  note_access(*expr, false);
  return make(
      Expr{.kind = Kind::Load, .span = expr->span, .type = type, .operands = module_.arena.list({expr})});
}

const Expr* Resolver::convert(const Expr* expr, const Type* to, std::string_view what) {
  if (expr->type == to) return expr;
  if (!types_.converts(expr->type, to)) {
    Fault fault(expr->span, "expected '{}' {}, found '{}'", to_string(to), what, to_string(expr->type));
    if (converts_explicitly(expr->type, to) && !is_abstract(to->scalar))
      fault.note("convert it with {}(...)", to_string(to));
    if (to->is(Type::Kind::Pointer) && to->element == expr->type) fault.note("take its address with '&'");
    throw std::move(fault);
  }
  return fold({.span = expr->span, .type = to}, {&expr, 1},
              [&] { return converter_.convert(*expr->value, to, expr->span); });
}

const Expr* Resolver::literal(const ast::Expr& expr) {
  if (expr.token != Tok::Number) return constant({Scalar::Bool, expr.token == Tok::True}, expr.span);
  ir::Constant number = number_value(text(expr.span), expr.span);
  if (number.type()->scalar == Scalar::F16) require(ast::Extension::F16, expr.span, text(expr.span));
  return constant(std::move(number), expr.span);
}

const Expr* Resolver::name(const ast::Expr& expr) {
  const ast::Decl* decl = expr.decl;
  if (!decl || decl->kind == DeclKind::Alias || decl->kind == DeclKind::Struct ||
      decl->kind == DeclKind::Function) {
    throw wrong_kind(expr, "a value");
  }
  expect_template_arguments(expr, 0, 0);
  const Symbol& symbol = module_[decl];
  if (decl->kind == DeclKind::Const || decl->kind == DeclKind::Override) {
    const Phase phase = decl->kind == DeclKind::Const ? Phase::Const : Phase::Override;
    return make(Expr{.phase = phase, .span = expr.span, .type = symbol.type, .value = symbol.value});
  }
  return make(Expr{.kind = Kind::Name,
                   .is_reference = symbol.is_variable(),
                   .span = expr.span,
                   .type = symbol.type,
                   .symbol = &symbol});
}

/// Converts a pointer to a reference, and returns any other expression unchanged.
const Expr* Resolver::as_reference(const Expr* pointer) {
  if (pointer->is_reference || !pointer->type->is(Type::Kind::Pointer)) return pointer;
  Expr reference = *pointer;
  reference.is_reference = true;
  return make(reference);
}

const Expr* Resolver::part(const Expr* base, const Expr* index, const Type* type, Span span) {
  const Expr* operands[] = {base, index};
  if (!base->is_reference) {
    return fold({.kind = Kind::Extract, .span = span, .type = type}, operands,
                [&] { return base->value->part(index->value->bits()); });
  }
  return make(Expr{.kind = Kind::Access,
                   .is_reference = true,
                   .span = span,
                   .type = types_.table.pointer(base->type->space, type, base->type->access),
                   .operands = module_.arena.list({base, index})});
}

const Expr* Resolver::index(const ast::Expr& expr) {
  const Expr* base = as_reference(expression(*expr.operands[0]));
  const Type* whole = value_type(*base);
  if (!whole->is(Type::Kind::Array) && !whole->is(Type::Kind::Vector) && !whole->is(Type::Kind::Matrix)) {
    throw Fault(expr.span, "'{}' cannot be indexed", to_string(whole));
  }
  const Expr* position = value(*expr.operands[1]);
  if (!is_integer_scalar(position->type)) {
    throw Fault(position->span, "an index must be an integer, not '{}'", to_string(position->type));
  }
  position = concrete(position);
  if (position->constant() && evaluating_) {
    const int64_t at = to_integer(position->type->scalar, position->value->bits());
    const bool counted = !whole->is_runtime_array() && !is_override_sized(whole);
    if (at < 0 || (counted && at >= whole->count)) {
      throw Fault(position->span, "index {} is out of bounds for '{}'", at, to_string(whole));
    }
  }
  if (base->is_swizzled_reference())
    return part(base->operands[0], unswizzled(*base, position), whole->element, expr.span);
  if (position->phase != Phase::Const) base = concrete(base);
  return part(base, position, value_type(*base)->element, expr.span);
}

/// Maps an index into a swizzle to an index into the underlying vector. The lookup table is biased by 1, so
/// an out-of-bounds lookup, which yields zero, produces an out-of-bounds index.
const Expr* Resolver::unswizzled(const Expr& swizzle, const Expr* index) {
  const Type* u32 = ir::scalar_type(Scalar::U32);
  std::vector<ir::Constant> table(swizzle.type->count);
  for (size_t i = 0; i < table.size(); ++i) table[i] = {Scalar::U32, swizzle.components[i] + 1U};
  const Expr* components = constant({with_scalar(swizzle.type, Scalar::U32), std::move(table)}, swizzle.span);
  const Expr* operands[] = {part(components, index, u32, index->span),
                            constant({Scalar::U32, 1}, index->span)};
  return operation(ir::Op::Sub, u32, operands, index->span);
}

const Expr* Resolver::member(const ast::Expr& expr) {
  const Expr* base = as_reference(expression(*expr.operands[0]));
  const Type* whole = value_type(*base);
  if (whole->is(Type::Kind::Vector)) return swizzle(expr, base, whole);

  const std::string_view word = text(expr.word);
  auto& indices = member_indices_[whole];
  for (uint32_t i = indices.size(); i < whole->members.size(); ++i) indices[whole->members[i].name] = i;
  const auto found = indices.find(word);
  if (found == indices.end()) {
    Names known;
    for (const ir::Member& other : whole->members) known.push_back(other.name);
    throw Fault(expr.word, "'{}' has no member '{}'", to_string(whole), word).suggest(word, known);
  }
  return part(base, constant({Scalar::U32, found->second}, expr.word), whole->part(found->second), expr.span);
}

const Expr* Resolver::swizzle(const ast::Expr& expr, const Expr* base, const Type* vector) {
  const std::string_view word = text(expr.word);
  const std::string_view letters =
      std::string_view("rgba").find(word[0]) == std::string_view::npos ? "xyzw" : "rgba";
  if (word.size() > 4 || word.find_first_not_of(letters.substr(0, vector->count)) != std::string_view::npos) {
    throw Fault(expr.word, "'{}' has no member '{}'", to_string(vector), word)
        .note("a swizzle is one to four letters, either of '{0:.{2}}' or of '{1:.{2}}'", "xyzw", "rgba",
              vector->count);
  }
  Expr node{.kind = Kind::Swizzle, .span = expr.span};
  for (size_t i = 0; i < word.size(); ++i) node.components[i] = letters.find(word[i]);
  if (base->is_swizzled_reference()) {
    for (uint8_t& component : node.components) component = base->components[component];
    base = base->operands[0];
  }
  if (word.size() == 1)
    return part(base, constant({Scalar::U32, node.components[0]}, expr.word), vector->element, expr.span);

  node.type = ir::vector_type(vector->scalar, word.size());
  return fold(node, {&base, 1}, [&] {
    std::vector<ir::Constant> parts(word.size());
    for (size_t i = 0; i < word.size(); ++i) parts[i] = base->value->part(node.components[i]);
    return ir::Constant(node.type, std::move(parts));
  });
}

}  // namespace lanework::wgsl

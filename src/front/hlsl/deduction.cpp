#include "front/hlsl/deduction.h"

#include <algorithm>

namespace lanework::hlsl {

namespace {

using Kind = Type::Kind;

/// The instantiation whose result a type is, or null.
const Instantiation* instantiation_of(const Type* type) {
  const Instantiation* own = type->scope ? type->scope->instantiation : nullptr;
  return own && own->name == type->name ? own : nullptr;
}

double weight_of(const Type* type) {
  if (const Instantiation* own = instantiation_of(type)) return 1 + own->weight;
  return !type->element ? 1 : weight_of(type->element) + (type->is_resource() ? 1 : 2);
}

}  // namespace

double weight_of(const TemplateArguments& arguments) {
  double weight = 0;
  for (const auto& [declared, value] : arguments)
    weight += (declared.type ? weight_of(declared.type) : 1) + (declared.is_const ? 1 : 0);
  return weight;
}

std::string key_of(const TemplateArguments& arguments) {
  std::string key;
  for (const auto& [declared, value] : arguments)
    key += fmt::format("{}{};", declared.is_const ? "const " : "",
                       declared.type ? key_of(declared.type) : std::to_string(value.ir->bits()));
  return key;
}

size_t Deduction::index_of(const ast::Name& name) const {
  if (name.scope) return known_.size();
  return std::ranges::find(parameters_, name.text, [](const ast::Decl* decl) { return decl->name.text; }) -
         parameters_.begin();
}

void Deduction::set(const ast::Name& name, const TemplateArgument& argument) {
  const size_t index = index_of(name);
  if (index == known_.size() || given_[index]) return;
  std::optional<TemplateArgument>& known = known_[index];
  if (!known) known = argument;
  const Type* earlier = known->declared.type;
  const Type* type = argument.declared.type;
  if (!type || !earlier || earlier == type) return;
  if (is_weak && (!is_float(type->base) || is_float(earlier->base))) return;
  throw Fault(name.span, "'{}' would be both '{}' and '{}'", name.text, to_string(earlier), to_string(type));
}

void Deduction::match(const ast::Expr* pattern, uint32_t number) {
  if (pattern && pattern->kind == ast::Expr::Kind::Name)
    set(pattern->name, {.value = emit_.number(Scalar::U32, number)});
}

void Deduction::match(const ast::TemplateArgument& pattern, const TemplateArgument& actual) {
  if (const ast::TypeName* name = pattern.type; name && actual.declared.type) {
    if (name->name.arguments || !name->lengths.empty())
      return match(*name, name->lengths, actual.declared.type);
    return set(name->name, {{.type = actual.declared.type,
                             .is_const = actual.declared.is_const && !name->has(ast::kConst)}});
  }
  if (pattern.value && pattern.value->kind == ast::Expr::Kind::Name) set(pattern.value->name, actual);
}

void Deduction::match(const ast::TypeName& pattern, ast::Lengths lengths, const Type* actual) {
  for (const ast::Expr* length : lengths) {
    if (!actual->is(Kind::Array)) return;
    match(length, actual->count);
    actual = actual->element;
  }
  if (!pattern.name.arguments) return set(pattern.name, {{actual}});
  const List<ast::TemplateArgument> arguments = *pattern.name.arguments;
  if (arguments.empty()) return;

  if (actual->scope) {
    const auto is_named = [&](const Instantiation* any) {
      return any && any->origin->decl->name.text == pattern.name.text;
    };
    const Instantiation* own = instantiation_of(actual);
    for (const Scope* base : actual->scope->bases()) {
      if (!is_named(own)) own = instantiation_of(base->type);
    }
    if (!is_named(own)) return;
    for (size_t i = 0; i < std::min(arguments.size(), own->arguments.size()); ++i)
      match(arguments[i], own->arguments[i]);
    return;
  }
  const bool is_matrix = pattern.name.text == "matrix";
  if (is_matrix ? actual->is(Kind::Matrix) : pattern.name.text == "vector" && actual->is(Kind::Vector)) {
    match(arguments[0], {{emit_.types.numeric(actual->base)}});
    if (arguments.size() > 1) match(arguments[1].value, actual->count);
    if (arguments.size() > 2) match(arguments[2].value, actual->shape.columns);
  } else if (actual->is_resource() && actual->element) {
    match(arguments[0], {{actual->element}});
  }
}

}  // namespace lanework::hlsl

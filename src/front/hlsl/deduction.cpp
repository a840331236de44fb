#include "front/hlsl/deduction.h"

#include <algorithm>

namespace lanework::hlsl {

using Kind = Type::Kind;

std::string key_of(const TemplateArguments& arguments) {
  std::string key;
  for (const auto& [declared, value] : arguments)
    key += fmt::format("{};", declared.type ? key_of(declared.type) : std::to_string(value.ir->bits()));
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
  if (is_weak || !argument.declared.type || !known->declared.type ||
      known->declared.type == argument.declared.type)
    return;
  throw Fault(name.span, "'{}' would be both '{}' and '{}'", name.text, to_string(known->declared.type),
              to_string(argument.declared.type));
}

void Deduction::match(const ast::Expr* pattern, uint32_t number) {
  if (pattern && pattern->kind == ast::Expr::Kind::Name)
    set(pattern->name, {.value = emit_.number(Scalar::U32, number)});
}

void Deduction::match(const ast::TemplateArgument& pattern, const TemplateArgument& actual) {
  if (pattern.type && actual.declared.type)
    return match(*pattern.type, pattern.type->lengths, actual.declared.type);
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
    const Instantiation* own = actual->scope->instantiation;
    if (!own || own->origin->decl->name.text != pattern.name.text) return;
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

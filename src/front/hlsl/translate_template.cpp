// An instantiation declares a template's syntax tree again, in a scope that binds its parameters.
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "front/hlsl/deduction.h"
#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

constexpr size_t kMostInstantiations = 10'000;
constexpr size_t kMostEntities = 1'000'000;
constexpr uint32_t kDeepestRecursion = 1024;
constexpr size_t kLongestName = 100;

List<const ast::Decl*> parameters_of(const ast::Decl& decl) {
  return decl.template_parameters.value_or(List<const ast::Decl*>());
}

std::string name_with(std::string_view name, const TemplateArguments& arguments) {
  std::vector<std::string> words;
  for (const auto& [declared, value] : arguments)
    words.push_back(declared.type ? to_string(declared.type) : digits_of(value.base(), value.ir->bits()));
  return printable(fmt::format("{}<{}>", name, fmt::join(words, ", ")), kLongestName);
}

bool have_one_signature(const Function& a, const Function& b) {
  return a.result == b.result &&
         std::ranges::equal(a.parameters, b.parameters, {}, &Parameter::type, &Parameter::type);
}

}  // namespace

void Translator::declare_template(const Decl& decl, const Type* owner) {
  if (decl.name.scope) throw unsupported(decl.name.span, "templates that are defined outside their scope");
  if (!decl.name || decl.kind == Decl::Kind::Namespace || decl.kind == Decl::Kind::ConstantBuffer)
    throw Fault(decl.name.span, "this cannot be a template");
  const bool is_function = decl.kind == Decl::Kind::Function;
  const Symbol::Kind kind = is_function ? Symbol::Kind::Functions : Symbol::Kind::Template;
  Symbol* symbol = scope_->find(decl.name.text);
  if (decl.name.arguments || parameters_of(decl).empty()) {
    if (!symbol || symbol->kind != kind || symbol->templates.empty() ||
        (!is_function && !decl.name.arguments))
      throw Fault(decl.name.span, "'{}' specialises no template", decl.name.text);
    for (Template* origin : symbol->templates) origin->specializations.push_back(&decl);
    return;
  }
  if (symbol && symbol->kind == Symbol::Kind::Template && !symbol->templates[0]->decl->is_defined) {
    symbol->templates[0]->decl = &decl;
    return;
  }
  if (!symbol || symbol->kind != Symbol::Kind::Functions || !is_function) symbol = &add(decl, kind);
  if (symbol->templates.size() == limits::kNesting)
    throw Fault(decl.name.span, "'{}' passes the limit of {} templates", decl.name.text, limits::kNesting);
  symbol->templates.push_back(&templates_.emplace_back(Template{&decl, scope_, owner}));
}

/// What an instantiation declares outlives the function that first needs it, and sees all that is declared.
template <typename Work>
void Translator::outside_functions(Work work) {
  const Setting builder(emit_.builder, ir::Builder(spare_, spare_code_));
  const Setting function(function_, nullptr);
  const Setting self(self_, nullptr);
  const Setting horizon(visible_before_, UINT32_MAX);
  work();
}

Translator::Deduced Translator::given_arguments(const Decl& decl, const ast::Name& name) {
  const List<const Decl*> parameters = parameters_of(decl);
  const List<ast::TemplateArgument> given = name.arguments ? *name.arguments : List<ast::TemplateArgument>();
  if (given.size() > parameters.size())
    throw Fault(name.span, "'{}' takes {}, not {}", name.text,
                counted(parameters.size(), "template argument"), given.size());
  Deduced deduced(parameters.size());
  for (size_t i = 0; i < given.size(); ++i) {
    if (parameters[i]->kind == Decl::Kind::TypeParameter) {
      deduced[i] = {type_argument(given[i])};
    } else if (given[i].value) {
      deduced[i] = {.value = constant(*given[i].value, nullptr, "a template argument")};
    } else {
      throw Fault(given[i].type->span, "expected a constant for '{}'", parameters[i]->name.text);
    }
  }
  return deduced;
}

void Translator::bind_parameter(const Decl& parameter, const TemplateArgument& argument) {
  if (!parameter.name) return;
  scope_->add({.kind = argument.declared.type ? Symbol::Kind::Type : Symbol::Kind::Value,
               .name = parameter.name,
               .is_const = true,
               .value = argument.value,
               .declared = argument.declared,
               .members = argument.declared.type ? argument.declared.type->scope : nullptr});
}

TemplateArguments Translator::complete(const Template& origin, const Decl& decl, Deduced deduced, Span span) {
  if (depth_ > kDeepestRecursion)
    throw CompileError(
        span, fmt::format("templates and expressions nest past the limit of {} levels", kDeepestRecursion));
  TemplateArguments all;
  Scope scope(origin.scope);
  const Setting inside(scope_, &scope);
  outside_functions([&] {
    for (const Decl* parameter : parameters_of(decl)) {
      const bool is_type = parameter->kind == Decl::Kind::TypeParameter;
      std::optional<TemplateArgument>& known = deduced[all.size()];
      if (!known && is_type && parameter->type) known = {type_of(*parameter->type)};
      if (!known && parameter->value) known = {.value = constant(*parameter->value, nullptr, "a default")};
      if (!known || is_type != (known->declared.type != nullptr)) {
        throw Fault(span, "nothing gives the parameter '{}' of '{}'", parameter->name.text, decl.name.text)
            .label(parameter->name.span, "it is declared here");
      }
      if (!is_type) {
        const Type* type = type_of(*parameter->type).type;
        if (!type->is(Type::Kind::Scalar) || is_float(type->base))
          throw Fault(parameter->type->span, "a template's constant is an integer or a bool, not '{}'",
                      to_string(type));
        known->value = emit_.cast(emit_.constant(known->value.type, known->value.ir->constant), type);
      }
      bind_parameter(*parameter, all.emplace_back(*known));
    }
  });
  return all;
}

/// `own` are for the parameters of `decl`, which may be a specialisation. A limit is no Fault, so that it
/// ends overload resolution.
Scope& Translator::open_instantiation(const Template& origin, const Decl& decl, const TemplateArguments& own,
                                      const TemplateArguments& arguments, Span span) {
  const uint32_t depth = (scope_->instantiation ? scope_->instantiation->depth : 0) + 1;
  const std::string name = name_with(decl.name.text, arguments);
  if (depth > limits::kNesting)
    throw CompileError(span, fmt::format("'{}' passes the limit of {} nested instantiations of templates",
                                         name, limits::kNesting));
  if (instantiations_.size() == kMostInstantiations ||
      (!plan_ && survey_.entities.size() > input_.unit.decl_count + kMostEntities))
    throw CompileError(
        span,
        fmt::format("'{}' passes the limit of {} instantiations of templates, or of {} declarations in them",
                    name, kMostInstantiations, kMostEntities));

  const Instantiation* outer = origin.scope->instantiation;
  const std::string key = fmt::format("{} {}", decl.id + (outer ? outer->id_shift : 0), key_of(arguments));
  if (!plan_ && survey_.id_shifts.try_emplace(key, survey_.entities.size() - decl.id).second)
    survey_.entities.resize(survey_.entities.size() + decl.end - decl.id);
  const auto& shifts = (plan_ ? plan_->survey : survey_).id_shifts;
  ensure(shifts.contains(key), "an instantiation that the checking pass did not make");

  Scope& scope = scopes_.emplace_back(origin.scope);
  scope.instantiation =
      &instantiations_.emplace_back(Instantiation{&origin, arguments, name, shifts.at(key), depth, span});
  within(scope, [&] {
    for (size_t i = 0; i < own.size(); ++i) bind_parameter(*parameters_of(decl)[i], own[i]);
  });
  return scope;
}

/// Returns the arguments with which a specialisation stands for the given ones, if there are any.
std::optional<TemplateArguments> Translator::match(const Template& origin, const Decl& specialization,
                                                   const TemplateArguments& arguments) try {
  const List<ast::TemplateArgument> pattern = *specialization.name.arguments;
  Deduced deduced(parameters_of(specialization).size());
  Deduction deduction(emit_, parameters_of(specialization), deduced);
  for (size_t i = 0; i < std::min(pattern.size(), arguments.size()); ++i)
    deduction.match(pattern[i], arguments[i]);
  const Span span = specialization.name.span;
  TemplateArguments own = complete(origin, specialization, std::move(deduced), span);

  Scope scope(origin.scope);
  scope.instantiation = scope_->instantiation;
  const Setting inside(scope_, &scope);
  for (size_t i = 0; i < own.size(); ++i) bind_parameter(*parameters_of(specialization)[i], own[i]);
  const TemplateArguments substituted =
      complete(origin, *origin.decl, given_arguments(*origin.decl, specialization.name), span);
  return key_of(substituted) == key_of(arguments) ? std::optional(std::move(own)) : std::nullopt;
} catch (const Fault&) {
  return std::nullopt;
}

/// Of the specialisations that match, it takes the one with the fewest parameters.
Symbol& Translator::instantiate(const Template& origin, const ast::Name& name) {
  const TemplateArguments arguments =
      complete(origin, *origin.decl, given_arguments(*origin.decl, name), name.span);
  const std::string key = fmt::format("{} {}", fmt::ptr(&origin), key_of(arguments));
  if (!instantiated_.contains(key)) {
    outside_functions([&] {
      const Decl* chosen = origin.decl;
      TemplateArguments own = arguments;
      const Decl* rival = nullptr;
      for (const Decl* specialization : origin.specializations) {
        std::optional<TemplateArguments> matched = match(origin, *specialization, arguments);
        if (!matched || (chosen != origin.decl && matched->size() > own.size())) continue;
        rival = chosen != origin.decl && matched->size() == own.size() ? chosen : nullptr;
        chosen = specialization;
        own = std::move(*matched);
      }
      if (rival)
        throw Fault(name.span, "two specialisations fit '{}'", name_with(name.text, arguments))
            .label(rival->name.span, "one is here")
            .label(chosen->name.span, "the other is here");
      if (!chosen->is_defined)
        throw Fault(name.span, "'{}' is never defined", name_with(name.text, arguments));
      Scope& scope = open_instantiation(origin, *chosen, own, arguments, name.span);
      instantiated_[key].scope = &scope;
      is_instantiating_ = true;
      try {
        within(scope, [&] { declare(*chosen); });
      } catch (Fault& fault) {
        instantiated_.erase(key);
        if (fault.diagnostic.labels.size() < 4)
          fault.label(name.span, "'{}' is needed here", scope.instantiation->name);
        throw;
      }
    });
  }
  Symbol* symbol = instantiated_[key].scope->find(name.text);
  if (!symbol) throw Fault(name.span, "'{}' is defined in terms of itself", name.text);
  if (symbol->templates.empty()) symbol->templates = {const_cast<Template*>(&origin)};
  return *symbol;
}

Function& Translator::declare_instance(const Template& origin, const Decl& decl, const TemplateArguments& own,
                                       const TemplateArguments& arguments, Span span) {
  Instantiated& known = instantiated_[fmt::format("{} {} {}", fmt::ptr(&origin), decl.id, key_of(arguments))];
  if (known.function) return *known.function;
  within(open_instantiation(origin, decl, own, arguments, span),
         [&] { known.function = &functions_.emplace_back(signature_of(decl, origin.owner, UINT32_MAX)); });
  note_function(*known.function);
  return *known.function;
}

const Function& Translator::instantiate(const Template& origin, const ast::Name& name,
                                        const Operands& arguments) {
  const Decl& decl = *origin.decl;
  Deduced deduced = given_arguments(decl, name);
  Deduction deduction(emit_, parameters_of(decl), deduced);
  for (const bool literals : {false, true}) {
    deduction.is_weak = literals;
    for (size_t i = 0; i < std::min(arguments.size(), decl.members.size()); ++i) {
      if (arguments[i].is_literal() != literals) continue;
      deduction.match(*decl.members[i]->type, decl.members[i]->lengths,
                      literals ? emit_.concrete(arguments[i]).type : arguments[i].type);
    }
  }
  const TemplateArguments all = complete(origin, decl, std::move(deduced), name.span);
  const Function* function = nullptr;
  outside_functions([&] {
    function = &declare_instance(origin, decl, all, all, name.span);
    for (const Decl* specialization : origin.specializations) {
      if (specialization->name.arguments && !specialization->name.arguments->empty()) {
        const Setting inside(scope_, origin.scope);
        const size_t count = specialization->name.arguments->size();
        if (count > all.size()) continue;
        Deduced named = given_arguments(decl, specialization->name);
        std::copy(all.begin() + static_cast<ptrdiff_t>(count), all.end(),
                  named.begin() + static_cast<ptrdiff_t>(count));
        if (key_of(complete(origin, decl, std::move(named), name.span)) != key_of(all)) continue;
      }
      const Function& special = declare_instance(origin, *specialization, {}, all, name.span);
      if (have_one_signature(special, *function)) function = &special;
    }
  });
  return *function;
}

}  // namespace lanework::hlsl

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
constexpr uint32_t kMostSteps = 4'000'000;
constexpr uint32_t kStepsOfAttempt = 30;  // One that fails throws, which is slow.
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

void bind_parameters(Scope& scope, const ast::Decl& decl, const TemplateArguments& arguments,
                     size_t first = 0) {
  for (size_t i = first; i < arguments.size(); ++i) {
    const auto& [declared, value] = arguments[i];
    const ast::Name& name = parameters_of(decl)[i]->name;
    if (!name) continue;
    scope.add({.kind = declared.type ? Symbol::Kind::Type : Symbol::Kind::Value,
               .name = name,
               .is_const = true,
               .value = value,
               .declared = declared,
               .members = declared.type ? declared.type->scope : nullptr});
  }
}

bool have_one_signature(const Function& a, const Function& b) {
  return a.result == b.result &&
         std::ranges::equal(a.parameters, b.parameters, {}, &Parameter::type, &Parameter::type);
}

/// Whether a specialisation's own arguments, `named`, are the given ones.
bool stands_for(const TemplateArguments& named, const TemplateArguments& arguments, Span span) {
  if (key_of(named) != key_of(arguments)) return false;
  if (std::ranges::none_of(named, [](const TemplateArgument& any) { return any.declared.is_enum; }))
    return true;
  throw CompileError(span,
                     "a specialisation for an enum is not supported, since an enum is its underlying type");
}

}  // namespace

Translator::Setting<uint32_t> Translator::descend(Span span, uint32_t steps) {
  if (is_in_template_ && (template_steps_ += steps) > kMostSteps)
    throw CompileError(span, fmt::format("templates pass the limit of {} steps of work", kMostSteps));
  return {depth_, depth_ + 1};
}

void Translator::declare_template(const Decl& decl, const Type* owner, uint32_t visible_before) {
  if (!decl.name || decl.kind == Decl::Kind::Namespace || decl.kind == Decl::Kind::ConstantBuffer)
    throw Fault(decl.name.span, "this cannot be a template");
  const Setting inside(scope_, &home_of(decl));
  const bool is_function = decl.kind == Decl::Kind::Function;
  const Symbol::Kind kind = is_function ? Symbol::Kind::Functions : Symbol::Kind::Template;
  Symbol* symbol = scope_->find(decl.name.text);
  const bool is_known = symbol && symbol->kind == kind && !symbol->templates.empty();
  if (decl.name.arguments || parameters_of(decl).empty()) {
    if (!is_known || (!is_function && !decl.name.arguments))
      throw Fault(decl.name.span, "'{}' specialises no template", decl.name.text);
    if (is_function && !parameters_of(decl).empty())
      throw Fault(decl.name.span, "a function cannot be specialised in part; overload it instead");
    for (Template* origin : symbol->templates) {
      if (decl.is_defined) origin->specializations.push_back(&decl);
    }
    return;
  }
  Template made{&decl, scope_, owner, scope_->is_namespace() ? decl.id : 0,
                std::max(visible_before, decl.end)};
  if (is_known && !is_function && (!decl.is_defined || !symbol->templates[0]->decl->is_defined)) {
    if (!decl.is_defined) return;
    symbol->templates[0]->decl = &decl;
    symbol->templates[0]->visible_before = made.visible_before;
    return;
  }
  if (!symbol || symbol->kind != Symbol::Kind::Functions || !is_function) symbol = &add(decl, kind);
  if (symbol->templates.size() == limits::kNesting)
    throw Fault(decl.name.span, "'{}' passes the limit of {} templates", decl.name.text, limits::kNesting);
  // A definition is visible wherever its declaration is.
  const auto declaration = std::ranges::find_if(symbol->templates, [&](const Template* other) {
    return !other->decl->body && other->decl->members.size() == decl.members.size();
  });
  if (declaration != symbol->templates.end()) {
    made.order = (*declaration)->order;
    if (decl.name.scope) made.owner = (*declaration)->owner;
  } else if (decl.name.scope) {
    throw Fault(decl.name.span, "'{}' declares no such template", decl.name.scope->text);
  }
  symbol->templates.push_back(&templates_.emplace_back(std::move(made)));
}

/// Takes in a member of a template that is defined outside it.
void Translator::declare_outside(const Decl& definition) {
  const ast::Name& owner = *definition.name.scope;
  const Symbols found = find_all(owner);
  if (found.empty() || found[0]->kind != Symbol::Kind::Template)
    throw Fault(owner.span, "'{}' is not a template", owner.text);
  if (definition.name.arguments ||
      (definition.kind != Decl::Kind::Function && definition.kind != Decl::Kind::Variable))
    throw Fault(definition.name.span, "only a method or a constant can be defined outside its template");
  Template& origin = *found[0]->templates[0];
  // An instance that this makes takes the definition by itself.
  const size_t instances = origin.instances.size();
  origin.definitions.push_back(&definition);
  for (size_t i = 0; i < instances; ++i) define_member(*origin.instances[i], definition);
}

/// What an instantiation declares outlives the function that first needs it, and sees what precedes `decl`.
template <typename Work>
void Translator::as_part_of(const Template& origin, const Decl& decl, Work work) {
  const Setting builder(emit_.builder, ir::Builder(spare_, spare_code_));
  const Setting function(function_, nullptr);
  const Setting self(self_, nullptr);
  const Setting user(user_, std::nullopt);
  const Setting horizon(visible_before_, std::max(origin.visible_before, decl.end));
  const Setting counted(is_in_template_, true);
  const auto deeper = descend(decl.name.span, kStepsOfAttempt);
  if (depth_ > kDeepestRecursion) {
    throw CompileError(
        decl.name.span,
        fmt::format("templates and expressions nest past the limit of {} levels", kDeepestRecursion));
  }
  work();
}

/// A definition that has parameters is for the one specialisation that has the same.
void Translator::define_member(Scope& instance, const Decl& definition) {
  const Instantiation& whole = *instance.instantiation;
  const std::optional<TemplateArguments> own =
      match(*whole.origin, definition, *definition.name.scope, whole.arguments);
  if (!own || (!own->empty() && weight_of(*own) != whole.generality)) return;
  as_part_of(*whole.origin, definition, [&] {
    within(open_instantiation(instance, definition, *own, whole), [&] { declare_entity(definition); });
  });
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
      Declared declared = type_argument(given[i]);
      declared.is_row_major.reset();  // It is no part of the type.
      deduced[i] = {declared};
    } else if (given[i].value) {
      deduced[i] = {.value = constant(*given[i].value, nullptr, "a template argument")};
    } else {
      throw Fault(given[i].type->span, "expected a constant for '{}'", parameters[i]->name.text);
    }
  }
  return deduced;
}

TemplateArguments Translator::complete(const Template& origin, const Decl& decl, Deduced deduced, Span span) {
  TemplateArguments all;
  Scope scope(origin.scope);
  const Setting inside(scope_, &scope);
  as_part_of(origin, decl, [&] {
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
        if (!known->value.type->is(Type::Kind::Scalar) || is_float(known->value.base()))
          throw Fault(span, "'{}' must be an integer, not '{}'", parameter->name.text,
                      to_string(known->value.type));
        known->value = emit_.cast(emit_.constant(known->value.type, known->value.ir->constant), type);
      }
      all.push_back(*known);
      bind_parameters(scope, decl, all, all.size() - 1);
    }
  });
  return all;
}

/// `own` are for the parameters of `decl`, which may be a specialisation. Of `made`, the caller gives the
/// origin, the arguments and the span.
Scope& Translator::open_instantiation(Scope& outer, const Decl& decl, const TemplateArguments& own,
                                      Instantiation made) {
  made.depth = (scope_->instantiation ? scope_->instantiation->depth : 0) + 1;
  made.name = name_with(made.origin->decl->name.text, made.arguments);
  made.weight = weight_of(made.arguments);
  made.generality = weight_of(own);
  const auto past = [&](size_t limit, std::string_view what) {
    return CompileError(made.span, fmt::format("'{}' passes the limit of {} {}", made.name, limit, what));
  };
  if (made.depth > limits::kNesting) throw past(limits::kNesting, "nested instantiations of templates");
  if (instantiations_.size() == kMostInstantiations)
    throw past(kMostInstantiations, "instantiations of templates");
  if (!plan_ && survey_.entities.size() > input_.unit.decl_count + kMostEntities)
    throw past(kMostEntities, "declarations in instantiations of templates");

  const std::string key = fmt::format(
      "{} {} {}", decl.id, outer.instantiation ? outer.instantiation->id_shift : 0, key_of(made.arguments));
  if (!plan_ && survey_.id_shifts.try_emplace(key, survey_.entities.size() - decl.id).second)
    survey_.entities.resize(survey_.entities.size() + decl.end - decl.id);
  const auto& shifts = (plan_ ? plan_->survey : survey_).id_shifts;
  ensure(shifts.contains(key), "an instantiation that the checking pass did not make");
  made.id_shift = shifts.at(key);

  Scope& scope = scopes_.emplace_back(&outer);
  scope.instantiation = &instantiations_.emplace_back(std::move(made));
  bind_parameters(scope, decl, own);
  return scope;
}

/// Returns the arguments of `decl` with which a pattern stands for the given ones, if there are any.
std::optional<TemplateArguments> Translator::match(const Template& origin, const Decl& decl,
                                                   const ast::Name& pattern,
                                                   const TemplateArguments& arguments) try {
  std::optional<TemplateArguments> result;
  as_part_of(origin, decl, [&] {
    Deduced deduced(parameters_of(decl).size());
    Deduction deduction(emit_, parameters_of(decl), deduced);
    for (size_t i = 0; i < std::min(pattern.arguments->size(), arguments.size()); ++i)
      deduction.match((*pattern.arguments)[i], arguments[i]);
    TemplateArguments own = complete(origin, decl, std::move(deduced), pattern.span);

    Scope scope(origin.scope);
    scope.instantiation = scope_->instantiation;
    const Setting inside(scope_, &scope);
    bind_parameters(scope, decl, own);
    if (stands_for(complete(origin, *origin.decl, given_arguments(*origin.decl, pattern), pattern.span),
                   arguments, pattern.span))
      result = std::move(own);
  });
  return result;
} catch (const Fault& fault) {
  // Where nothing is substituted, the pattern itself is at fault.
  if (parameters_of(decl).empty() && !fault.is_unsupported) throw;
  return std::nullopt;
}

/// Returns the declaration that a template has for some arguments, with the arguments of that.
std::pair<const ast::Decl*, TemplateArguments> Translator::most_special(const Template& origin,
                                                                        const TemplateArguments& arguments,
                                                                        const ast::Name& name) {
  const Decl* chosen = origin.decl;
  const Decl* rival = nullptr;
  TemplateArguments own = arguments;
  for (const Decl* specialization : origin.specializations) {
    std::optional<TemplateArguments> matched =
        match(origin, *specialization, specialization->name, arguments);
    if (!matched || (chosen != origin.decl && weight_of(*matched) > weight_of(own))) continue;
    rival = chosen != origin.decl && weight_of(*matched) == weight_of(own) ? chosen : nullptr;
    chosen = specialization;
    own = std::move(*matched);
  }
  if (rival) {
    throw Fault(name.span, "two specialisations fit '{}'", name_with(name.text, arguments))
        .label(rival->name.span, "one is here")
        .label(chosen->name.span, "the other is here");
  }
  if (!chosen->is_defined) throw Fault(name.span, "'{}' is never defined", name_with(name.text, arguments));
  return {chosen, std::move(own)};
}

Symbol& Translator::instantiate(Template& origin, const ast::Name& name) {
  constexpr size_t kMostLabels = 4;
  const TemplateArguments arguments =
      complete(origin, *origin.decl, given_arguments(*origin.decl, name), name.span);
  const std::pair<const Template*, std::string> key{&origin, key_of(arguments)};
  if (!instantiated_.contains(key)) {
    const auto chosen = most_special(origin, arguments, name);
    const Decl& decl = *chosen.first;
    Scope& scope = open_instantiation(*origin.scope, decl, chosen.second,
                                      {.origin = &origin, .arguments = arguments, .span = name.span});
    instantiated_[key] = &scope;
    try {
      as_part_of(origin, decl, [&] { within(scope, [&] { declare_entity(decl); }); });
      if (decl.kind == Decl::Kind::Struct) {
        Scope& instance = *origin.instances.emplace_back(scope.find(name.text)->members);
        for (const Decl* definition : origin.definitions) define_member(instance, *definition);
      }
    } catch (Fault& fault) {
      instantiated_.erase(key);
      if (fault.diagnostic.labels.size() < kMostLabels)
        fault.label(name.span, "'{}' is needed here", scope.instantiation->name);
      throw;
    }
  }
  Symbol* symbol = instantiated_[key]->find(name.text);
  if (!symbol) throw Fault(name.span, "'{}' is defined in terms of itself", name.text);
  if (symbol->templates.empty()) symbol->templates = {&origin};
  return *symbol;
}

const Function& Translator::declare_instance(Template& origin, const Decl& decl,
                                             const TemplateArguments& arguments, Span span) {
  const Function*& known = instantiated_functions_[{origin.scope, decl.id, key_of(arguments)}];
  if (known) return *known;
  Scope& scope = open_instantiation(*origin.scope, decl, arguments,
                                    {.origin = &origin, .arguments = arguments, .span = span});
  as_part_of(origin, decl, [&] {
    within(scope,
           [&] { known = &functions_.emplace_back(signature_of(decl, origin.owner, visible_before_)); });
  });
  note_function(*known);
  return *known;
}

/// Returns an explicit specialisation's function, if it replaces the one that its template gives.
const Function* Translator::as_specialized(Template& origin, const Decl& specialization,
                                           const Function& general) {
  const Decl& decl = *origin.decl;
  const Span span = specialization.name.span;
  const Function& special = declare_instance(origin, specialization, {}, span);
  if (!have_one_signature(special, general)) return nullptr;
  try {
    Deduced deduced;
    as_part_of(origin, specialization, [&] {
      within(*special.scope, [&] { deduced = given_arguments(decl, specialization.name); });
    });
    Deduction deduction(emit_, parameters_of(decl), deduced);
    deduction.match(*decl.type, decl.lengths, special.result);
    for (size_t i = 0; i < decl.members.size(); ++i)
      deduction.match(*decl.members[i]->type, decl.members[i]->lengths, special.parameters[i].type);
    return stands_for(complete(origin, decl, std::move(deduced), span),
                      general.scope->instantiation->arguments, span)
               ? &special
               : nullptr;
  } catch (const Fault&) {
    return nullptr;  // It is for another template of the name.
  }
}

Candidate Translator::instantiate(Template& origin, const ast::Name& name, const Operands& arguments) {
  const Decl& decl = *origin.decl;
  const Setting counted(is_in_template_, true);
  const auto deeper = descend(name.span, kStepsOfAttempt);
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
  TemplateArguments found;
  for (const auto& argument : std::span(deduced).subspan(name.arguments ? name.arguments->size() : 0)) {
    if (argument) found.push_back(*argument);
  }
  const Function& general =
      declare_instance(origin, decl, complete(origin, decl, std::move(deduced), name.span), name.span);
  Candidate candidate{&general, weight_of(found)};
  for (const Decl* specialization : origin.specializations) {
    const Function* special = as_specialized(origin, *specialization, general);
    if (special && (special->decl->body || candidate.function == &general)) candidate.function = special;
  }
  return candidate;
}

}  // namespace lanework::hlsl

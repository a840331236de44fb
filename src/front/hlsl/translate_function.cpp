#include <algorithm>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;

// These limits bound the cost of overload resolution, and of finding what each entry point uses.
constexpr size_t kMostParameters = 255;
constexpr size_t kMostOverloads = 255;
constexpr size_t kMostEntryPoints = 1024;

constexpr std::pair<std::string_view, ir::Input> kSystemValues[] = {
    {"SV_DispatchThreadID", ir::Input::GlobalInvocationId},
    {"SV_GroupID", ir::Input::WorkgroupId},
    {"SV_GroupThreadID", ir::Input::LocalInvocationId},
    {"SV_GroupIndex", ir::Input::LocalInvocationIndex},
};

bool have_same_parameters(const Function& a, const Function& b) {
  if (a.decl->name.text == ast::kConversion) return a.result == b.result;
  return std::ranges::equal(a.parameters, b.parameters, [](const Parameter& x, const Parameter& y) {
    return x.type == y.type && x.is_out == y.is_out;
  });
}

}  // namespace

Parameter Translator::parameter_of(const Decl& decl) {
  const ast::TypeName& name = *decl.type;
  if (name.has(ast::kStatic) || name.has(ast::kGroupshared))
    throw Fault(name.span, "a parameter cannot be 'static' or 'groupshared'");
  const Declared declared = type_of(decl);
  Parameter parameter{&decl, declared.type, name.has(ast::kIn) || !name.has(ast::kOut), name.has(ast::kOut),
                      declared.is_const};
  if (decl.value && parameter.is_out)
    throw Fault(decl.value->span, "an 'out' parameter cannot have a default");
  if (decl.value) {
    const Value fallback = emit_.discarding([&] { return initializer(decl, parameter.type).value; });
    if (!fallback.is_constant())
      throw Fault(decl.value->span, "a default argument must be a constant expression");
    parameter.fallback = fallback;
  }
  return parameter;
}

Function Translator::signature_of(const Decl& decl, const Type* owner, uint32_t visible_before) {
  if (decl.members.size() > kMostParameters)
    throw Fault(decl.name.span, "'{}' has {} parameters; the limit is {}", decl.name.text,
                decl.members.size(), kMostParameters);
  Scope* scope = scope_->instantiation ? scope_ : &home_of(decl);
  Function function{.id = id_of(decl),
                    .order = scope->is_namespace() ? decl.id : 0,
                    .decl = &decl,
                    .result = type_of(decl).type,
                    .owner = owner,
                    .scope = scope,
                    .visible_before = std::max(visible_before, decl.end)};
  within(*function.scope, [&] {
    for (const Decl* parameter : decl.members) function.parameters.push_back(parameter_of(*parameter));
  });
  return function;
}

void Translator::note_function(const Function& function) {
  const Decl& decl = *function.decl;
  Survey::Entity& entity = survey_.entities[function.id];
  entity.name = decl.name;
  entity.is_function = true;
  entity.is_defined |= decl.body != nullptr;
  entity.is_precise |=
      decl.type->has(ast::kPrecise) ||
      std::ranges::any_of(decl.members, [](const Decl* own) { return own->type->has(ast::kPrecise); });
}

void Translator::declare_function(const Decl& decl, const Type* owner, uint32_t visible_before) {
  Function function = signature_of(decl, owner, visible_before);
  Scope& home = home_of(decl);
  Symbol* overloads = home.find(decl.name.text);
  if (!overloads || overloads->kind != Symbol::Kind::Functions)
    within(home, [&] { overloads = &add(decl, Symbol::Kind::Functions); });
  const Function& merged = merge(*overloads, std::move(function));
  note_function(merged);
  const bool is_listed = input_.kernels.empty() || std::ranges::count(input_.kernels, decl.name.text) != 0;
  if (const ast::Attribute* threads = find_attribute(decl, "numthreads"); threads && decl.body && is_listed)
    declare_entry(merged, *threads);
  for (const ast::Attribute& attribute : decl.attributes) {
    const std::string_view meant = nearest_name(attribute.name.text, {"numthreads", "WaveSize"});
    if (!meant.empty() && !equal_but_for_case(attribute.name.text, meant))
      throw Fault(attribute.name.span, "unknown attribute '{}'; did you mean '{}'?", attribute.name.text,
                  meant);
  }
}

/// Merges a declaration with an earlier one of the same function, or else adds it as a new overload.
Function& Translator::merge(Symbol& overloads, Function function) {
  const Decl& decl = *function.decl;
  const auto same = std::ranges::find_if(
      overloads.overloads, [&](const Function* other) { return have_same_parameters(*other, function); });
  if (same == overloads.overloads.end()) {
    if (decl.name.scope)
      throw Fault(decl.name.span, "'{}' declares no '{}' with these parameters", decl.name.scope->text,
                  decl.name.text);
    if (overloads.overloads.size() == kMostOverloads)
      throw Fault(decl.name.span, "'{}' passes the limit of {} overloads", decl.name.text, kMostOverloads);
    return *overloads.overloads.emplace_back(&functions_.emplace_back(std::move(function)));
  }

  Function& earlier = **same;
  const bool agree =
      earlier.result == function.result &&
      std::ranges::equal(earlier.parameters, function.parameters, {}, &Parameter::is_in, &Parameter::is_in);
  const bool specializes = decl.template_parameters && decl.template_parameters->empty();
  if (!agree || (decl.body && earlier.decl->body && !specializes)) {
    throw Fault(decl.name.span, "'{}' is {}", decl.name.text,
                agree ? "defined twice" : "declared twice with the same types of parameters, but differently")
        .label(earlier.decl->name.span, "the first is here");
  }
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    Parameter& kept = earlier.parameters[i];
    const Value fallback = kept.fallback.ir ? kept.fallback : function.parameters[i].fallback;
    if (decl.body) kept = function.parameters[i];
    kept.fallback = fallback;
  }
  if (decl.body) {
    earlier.decl = &decl;
    earlier.scope = function.scope;
    earlier.visible_before = function.visible_before;
  }
  return earlier;
}

void Translator::declare_entry(const Function& function, const ast::Attribute& threads) {
  const Decl& decl = *function.decl;
  if (threads.arguments.size() != 3)
    throw Fault(threads.span, "'numthreads' takes 3 sizes, not {}", threads.arguments.size());
  if (survey_.entries.size() == kMostEntryPoints)
    throw Fault(decl.name.span, "a source can have at most {} entry points", kMostEntryPoints);

  Survey::Entry entry{.id = function.id, .workgroup_span = threads.span};
  for (size_t axis = 0; axis < 3; ++axis) {
    has_read_override_ = false;
    entry.workgroup_size[axis] = whole_number(*threads.arguments[axis], "the size of a group", 1);
    entry.is_size_overridden[axis] = has_read_override_;
  }
  if (const ast::Attribute* wave = find_attribute(decl, "WaveSize")) {
    if (wave->arguments.empty() || wave->arguments.size() > 3)
      throw Fault(wave->span, "'WaveSize' takes a size, or the least and the most");
    entry.wave_span = wave->span;
    for (size_t end = 0; end < 2; ++end)
      entry.wave_sizes[end] = whole_number(*wave->arguments[std::min(end, wave->arguments.size() - 1)],
                                           "the size of a wave", 4, 128);
  }
  try {
    check_entry(function);
  } catch (const Fault& fault) {
    entry.flaw = std::make_shared<Fault>(fault);
  }
  survey_.entries.push_back(entry);
}

void Translator::check_entry(const Function& function) {
  const Decl& decl = *function.decl;
  if (!function.result->is(Kind::Void) || function.owner)
    throw Fault(decl.type->span, "an entry point must return 'void', and cannot be a method");
  for (const Survey::Entry& other : survey_.entries) {
    const ast::Name& name = survey_.entities[other.id].name;
    if (name.text == decl.name.text && !other.flaw)
      throw Fault(decl.name.span, "two entry points are called '{}'", name.text)
          .label(name.span, "the other is here");
  }
  for (const Parameter& parameter : function.parameters) {
    const Decl& input = *parameter.decl;
    if (parameter.is_out || input.type->has(ast::kUniform) || !parameter.type->is_data())
      throw Fault(input.name.span, "an entry point takes only system values")
          .note("declare buffers and uniforms outside it");
    emit_.discarding([&] { return system_value(member_of(input, {parameter.type})); });
  }
}

Value Translator::system_value(const Member& input) {
  const Type* type = input.type;
  emit_.at(input.span);
  if (type->is(Kind::Struct) && !input.semantic)
    return emit_.generate(type, [&](uint32_t i) { return system_value(type->members[i]); });

  const auto* found = std::ranges::find_if(
      kSystemValues, [&](const auto& row) { return equal_but_for_case(input.semantic.text, row.first); });
  if (found == std::end(kSystemValues)) {
    Names known;
    for (const auto& row : kSystemValues) known.push_back(row.first);
    if (!input.semantic)
      throw Fault(input.span, "this input of an entry point needs a semantic").offer("", known);
    throw Fault(input.semantic.span, "'{}' is not a system value of compute shaders", input.semantic.text)
        .offer(input.semantic.text, known);
  }
  const ir::Type* held = ir::type_of(found->second);
  const Type* whole = types_.numeric(Scalar::U32, {0, held->count});
  if (!type->is_numeric() || type->is(Kind::Matrix) || type->scalars > whole->scalars)
    throw Fault(input.span, "'{}' is a '{}', not a '{}'", found->first, to_string(whole), to_string(type));
  return emit_.cast({whole, emit_.builder.input(found->second)}, type);
}

ir::Function* Translator::code_of(const Function& function, Receiver receiver,
                                  std::vector<uint32_t> resources) {
  if (&emit_.builder.module() != &module_) receiver = {};  // This call is in discarded code.
  ir::Function*& code = code_[{function.id, receiver, resources}];
  if (!code) {
    code = module_.add_function(keep(function.decl->name.text), function.result->ir, {});
    instances_.push_back({&function, receiver, std::move(resources), code});
  }
  return code;
}

void Translator::translate(const Instance& instance) {
  const Function& function = *instance.function;
  const Decl& decl = *function.decl;
  ir::Module scratch(module_.source);  // The checking pass frees each function's IR when it is done.
  ir::Block unused;
  instance.ir->span = decl.name.span;
  const Setting builder(emit_.builder,
                        plan_ ? ir::Builder(module_, instance.ir->body) : ir::Builder(scratch, unused));
  const bool is_entry = plan_ && plan_->entry.id == function.id;
  visible_before_ = function.visible_before;
  user_ = function.id;
  if (is_entry) initialize_late_statics();
  const Setting own(function_, &function);
  const Setting no_self(self_, nullptr);
  const Setting counted(is_in_template_, function.scope->instantiation != nullptr);
  is_reachable_ = true;
  break_ = continue_ = nullptr;

  Scope scope(function.scope);
  within(scope, [&] {
    if (function.owner) {
      Symbol& self = scope.add({.id = function.id, .name = {"this", decl.name.span}});
      receive(self, function.owner, instance.receiver.pointer || is_assigned(function.id), instance.receiver);
      self_ = &self;
    }
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      const Parameter& parameter = function.parameters[i];
      Symbol unnamed{.id = id_of(*parameter.decl), .name = {"unnamed", parameter.decl->name.span}};
      Symbol& symbol = parameter.decl->name ? add(*parameter.decl, Symbol::Kind::Value) : unnamed;
      symbol.is_const = parameter.is_const;
      if (is_entry) {
        define(symbol, parameter.type, system_value(member_of(*parameter.decl, {parameter.type})),
               symbol.name.span);
      } else if (!instance.resources.empty() && instance.resources[i] != 0) {
        define(symbol, parameter.type, {parameter.type, emit_.builder.u32(instance.resources[i])},
               symbol.name.span);
      } else {
        receive(symbol, parameter.type, parameter.is_out);
      }
    }
    statements(decl.body->body);
  });

  const bool is_void = function.result->is(Kind::Void);
  // Shaders often end in a `switch` that returns for every value that can occur.
  const bool ends_in_switch = !decl.body->body.empty() && decl.body->body.back() == open_switch_;
  if (is_reachable_ && !is_void && !ends_in_switch) {
    throw Fault(decl.body->span, "'{}' can get here without returning a value", decl.name.text)
        .label(decl.type->span, "it must return '{}'", to_string(function.result));
  }
  if (!emit_.builder.terminated())
    emit_.at(decl.body->span).builder.return_(is_void ? nullptr : emit_.builder.zero(function.result->ir));
}

void Translator::receive(Symbol& symbol, const Type* type, bool is_reference, Receiver receiver) {
  ir::Module& module = emit_.builder.module();
  const ir::Type* held = receiver.pointer ? receiver.pointer
                         : is_reference   ? module.types.pointer(ir::Space::Function, type->ir)
                                          : type->ir;
  ir::Value* parameter = module.add_parameter(emit_.builder.block(), held);
  parameter->name = module.keep(std::string(symbol.name.text));
  if (!is_reference) return define(symbol, type, {type, parameter}, symbol.name.span);
  symbol.kind = Symbol::Kind::Variable;
  symbol.address = {type, parameter, receiver.layout};
}

}  // namespace lanework::hlsl

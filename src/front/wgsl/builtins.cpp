#include "front/wgsl/builtins.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/fault.h"

namespace lanework::wgsl {
namespace {

using Arguments = std::span<const Type* const>;
using Shape = Pattern::Shape;
using Element = Pattern::Element;
using Kind = Type::Kind;

/// The type patterns in op.def's signatures, each with its spelling in error messages.
constexpr std::pair<std::string_view, Pattern> kPatterns[] = {
    {"S", {"S", Shape::Scalar}},
    {"T", {"T", Shape::ScalarOrVector}},
    {"T<exponent>", {"T<i32>", Shape::ScalarOrVector, Element::Exponent}},
    {"V", {"vecN<S>", Shape::Vector}},
    {"V<bool>", {"vecN<bool>", Shape::Vector, Element::Fixed, Scalar::Bool}},
    {"V3", {"vec3<S>", Shape::FixedVector, Element::Generic, {}, 3}},
    {"M", {"matCxR<S>", Shape::Matrix}},
    {"Mt", {"matRxC<S>", Shape::Transposed}},
    {"Msquare", {"matNxN<S>", Shape::Square}},
    {"A", {"pointer to atomic<S>", Shape::AtomicPointer}},
    {"int", {"i32 or u32", Shape::Scalar, Element::Integer}},
    {"bool", {"bool", Shape::Scalar, Element::Fixed, Scalar::Bool}},
    {"i32", {"i32", Shape::Scalar, Element::Fixed, Scalar::I32}},
    {"u32", {"u32", Shape::Scalar, Element::Fixed, Scalar::U32}},
    {"vec2<f32>", {"vec2<f32>", Shape::FixedVector, Element::Fixed, Scalar::F32, 2}},
    {"vec4<f32>", {"vec4<f32>", Shape::FixedVector, Element::Fixed, Scalar::F32, 4}},
    {"vec4<i32>", {"vec4<i32>", Shape::FixedVector, Element::Fixed, Scalar::I32, 4}},
    {"vec4<u32>", {"vec4<u32>", Shape::FixedVector, Element::Fixed, Scalar::U32, 4}},
    {"runtime_array_pointer", {"pointer to a run-time sized array", Shape::RuntimeArrayPointer}},
    {"workgroup_pointer", {"pointer to a value or an atomic in 'workgroup' memory", Shape::WorkgroupPointer}},
    {"pointee", {"", Shape::Pointee}},
    {"modf_result", {"", Shape::ModfResult}},
    {"frexp_result", {"", Shape::FrexpResult}},
    {"exchange_result", {"", Shape::ExchangeResult}},
};

constexpr std::string_view kDerivatives =
    "dpdx dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine fwidth fwidthCoarse fwidthFine";
constexpr std::string_view kImplicitDerivatives[] = {"textureSample", "textureSampleBias",
                                                     "textureSampleCompare"};

/// The scalar types in order of conversion rank from an abstract number, so that the first match is the best.
constexpr Scalar kScalarsByRank[] = {Scalar::AbstractInt, Scalar::I32, Scalar::U32, Scalar::AbstractFloat,
                                     Scalar::F32,         Scalar::F16, Scalar::Bool};

Signature parse_signature(std::string_view text) {
  Signature signature;
  bool constant = false, past_arrow = false;
  for (const std::string_view word : split(text)) {
    if (word == "const" || word == "->") {
      (word == "const" ? constant : past_arrow) = true;
      continue;
    }
    const auto* found = std::ranges::find(kPatterns, word, [](const auto& entry) { return entry.first; });
    ensure(found != std::end(kPatterns), "an unknown word in a signature");
    Pattern& pattern = past_arrow ? signature.result.emplace(found->second)
                                  : signature.parameters.emplace_back(found->second);
    pattern.constant = std::exchange(constant, false);
  }
  return signature;
}

std::vector<Builtin> list_builtins() {
  std::vector<Builtin> list;
  for (const ir::OpInfo& info : ir::all_ops()) {
    if (info.signatures.empty()) continue;
    Builtin& builtin = list.emplace_back(Builtin{info.spelling, info.op, info.domain});
    for (const std::string_view text : split(info.signatures, '|'))
      builtin.signatures.push_back(parse_signature(text));
  }
  for (const std::string_view name : split(kDerivatives)) {
    list.push_back({name, std::nullopt, ir::kF32, {parse_signature("T -> T")}, true});
  }
  for (const TextureForm& form : texture_forms()) {
    if (list.back().name == form.function) continue;
    list.push_back({.name = form.function,
                    .takes_derivatives = std::ranges::count(kImplicitDerivatives, form.function) != 0});
  }
  return list;
}

/// Returns the type that the pattern `int` takes for an argument: u32 for a u32, and otherwise i32.
Scalar integer_for(const Type* argument) {
  return argument->scalar == Scalar::U32 ? Scalar::U32 : Scalar::I32;
}

bool fits(const Overload& overload, Arguments arguments, Types& types) {
  return std::ranges::equal(arguments, overload.parameters,
                            [&](const Type* argument, const Overload::Parameter& parameter) {
                              return parameter.type && types.converts(argument, parameter.type);
                            });
}

/// A signature instantiated with a scalar type for S. The other type parameters are deduced from the first
/// argument.
struct Instance {
  Types& types;
  Scalar generic;
  const Type* first;

  /// Returns the type for a pattern, or null if the first argument rules the pattern out.
  const Type* type_of(const Pattern& pattern, const Type* argument) const {
    const Scalar scalar = scalar_of(pattern, argument);
    switch (pattern.shape) {
      case Shape::Scalar: return ir::scalar_type(scalar);
      case Shape::ScalarOrVector: return is_scalar_or_vector(first) ? with_scalar(first, scalar) : nullptr;
      case Shape::Vector: return first->is(Kind::Vector) ? with_scalar(first, scalar) : nullptr;
      case Shape::FixedVector: return ir::vector_type(scalar, pattern.count);
      case Shape::Matrix: return first->is(Kind::Matrix) ? with_scalar(first, scalar) : nullptr;
      case Shape::Square:
        return first->is(Kind::Matrix) ? ir::matrix_type(scalar, first->count, first->count) : nullptr;
      case Shape::Transposed: return ir::matrix_type(scalar, first->rows(), first->count);
      case Shape::Pointee: return first->element->is(Kind::Atomic) ? first->element->element : first->element;
      case Shape::ModfResult: return types.result(Types::Result::Modf, with_scalar(first, scalar));
      case Shape::FrexpResult: return types.result(Types::Result::Frexp, with_scalar(first, scalar));
      case Shape::ExchangeResult: return types.result(Types::Result::Exchange, ir::scalar_type(scalar));
      default: return first->is(Kind::Pointer) && points_as(pattern.shape) ? first : nullptr;
    }
  }

  Scalar scalar_of(const Pattern& pattern, const Type* argument) const {
    switch (pattern.element) {
      case Element::Fixed: return pattern.scalar;
      case Element::Integer: return integer_for(argument);
      case Element::Exponent:
        return is_abstract(generic) && is_abstract(argument->scalar) ? Scalar::AbstractInt : Scalar::I32;
      default: return generic;
    }
  }

  bool points_as(Shape shape) const {
    const Type* pointee = first->element;
    if (shape == Shape::AtomicPointer) return pointee->is(Kind::Atomic) && pointee->scalar == generic;
    if (shape == Shape::RuntimeArrayPointer) return pointee->is_runtime_array();
    return first->space == ir::Space::Workgroup &&
           (pointee->is(Kind::Atomic) || types.is(pointee, Types::kConstructible));
  }
};

std::optional<Overload> match(const Builtin& builtin, const Signature& signature, Arguments arguments,
                              bool constant, Types& types) {
  if (arguments.size() != signature.parameters.size()) return std::nullopt;
  Overload overload{std::vector<Overload::Parameter>(arguments.size())};
  for (const Scalar scalar : kScalarsByRank) {
    if ((builtin.domain != ir::kNone && !contains(builtin.domain, scalar)) ||
        (is_abstract(scalar) && !constant))
      continue;
    const Instance instance{types, scalar, arguments.empty() ? nullptr : arguments[0]};
    for (size_t i = 0; i < arguments.size(); ++i) {
      overload.parameters[i] = {instance.type_of(signature.parameters[i], arguments[i]),
                                signature.parameters[i].constant};
    }
    if (!fits(overload, arguments, types)) continue;
    if (signature.result) overload.result = instance.type_of(*signature.result, nullptr);
    return overload;
  }
  return std::nullopt;
}

template <typename Range, typename Spell>
std::string joined(const Range& items, Spell spell) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + std::string(spell(item));
  return text;
}

Fault no_overload(const Builtin& builtin, Arguments arguments, Span span) {
  constexpr size_t kArgumentsShown = 8;
  if (arguments.size() > kArgumentsShown)
    return {span, "'{}' cannot take {} arguments", builtin.name, arguments.size()};
  return {span, "'{}' cannot take ({})", builtin.name,
          joined(arguments, [](const Type* type) { return to_string(type); })};
}

Fault no_signature(const Builtin& builtin, Arguments arguments, Span span) {
  Fault fault = no_overload(builtin, arguments, span);
  Names scalars;
  for (const Scalar scalar : kScalarsByRank) {
    if (contains(builtin.domain, scalar) && !is_abstract(scalar)) scalars.push_back(name_of(scalar));
  }
  for (const Signature& signature : builtin.signatures) {
    std::string where;
    if (!scalars.empty()) {
      const bool either = signature.parameters[0].shape == Shape::ScalarOrVector;
      where = fmt::format(
          either ? fmt::runtime(", where T is {}, or a vector of it") : fmt::runtime(", where S is {}"),
          one_of(scalars));
    }
    fault.note("it takes ({}){}",
               joined(signature.parameters, [](const Pattern& pattern) { return pattern.spelling; }), where);
  }
  return fault;
}

/// Returns the overload of a texture function's form for the given texture type and arguments.
Overload instantiate(const TextureForm& form, const Texture& kind, Arguments arguments) {
  const Type* texel = ir::vector_type(kind.scalar, 4);
  Overload overload;
  auto& parameters = overload.parameters;
  for (const std::string_view word : split(form.parameters)) {
    const bool given = parameters.size() < arguments.size();
    const Scalar integer = given ? integer_for(arguments[parameters.size()]) : Scalar::I32;
    if (word == "texture") parameters.push_back({ir::texture_type(kind)});
    if (word.starts_with("sampler")) parameters.push_back({ir::sampler_type(word != "sampler")});
    if (word == "f32") parameters.push_back({ir::scalar_type(Scalar::F32)});
    if (word == "int" || (word == "layer" && kind.is_arrayed()))
      parameters.push_back({ir::scalar_type(integer)});
    if (word == "component") parameters.push_back({ir::scalar_type(integer), true, 0, 3});
    if (word == "coords") parameters.push_back({ir::numbers_type(Scalar::F32, kind.coordinates())});
    if (word == "address") parameters.push_back({ir::numbers_type(integer, kind.coordinates())});
    if (word == "texel") parameters.push_back({texel});
    if (word == "offset" && given && kind.coordinates() > 1 && !kind.is_cube()) {
      parameters.push_back({ir::vector_type(Scalar::I32, kind.coordinates()), true, -8, 7});
    }
  }
  if (form.result == "size") overload.result = ir::numbers_type(Scalar::U32, kind.axes());
  if (form.result == "u32") overload.result = ir::scalar_type(Scalar::U32);
  if (form.result == "texel") overload.result = texel;
  if (form.result == "sample")
    overload.result = kind.family == Texture::Family::Depth ? texel->element : texel;
  return overload;
}

Overload choose_texture_form(const Builtin& builtin, Arguments arguments, Types& types, Span span) {
  const auto texture = std::ranges::find_if(arguments, texture_of);
  if (texture == arguments.end()) throw no_overload(builtin, arguments, span).note("it needs a texture");
  std::vector<Overload> tried;
  for (const TextureForm& form : texture_forms()) {
    if (form.function != builtin.name || !form.takes(*texture_of(*texture))) continue;
    tried.push_back(instantiate(form, *texture_of(*texture), arguments));
    if (fits(tried.back(), arguments, types)) return tried.back();
  }
  if (tried.empty()) throw Fault(span, "'{}' cannot be used on a '{}'", builtin.name, to_string(*texture));
  Fault fault = no_overload(builtin, arguments, span);
  for (const Overload& overload : tried) {
    fault.note("it takes ({})",
               joined(overload.parameters, [](const auto& parameter) { return to_string(parameter.type); }));
  }
  throw std::move(fault);
}

}  // namespace

std::span<const Builtin> builtins() {
  static const std::vector<Builtin> list = list_builtins();
  return list;
}

Overload choose_overload(const Builtin& builtin, Arguments arguments, bool constant, Types& types,
                         Span span) {
  if (builtin.signatures.empty()) return choose_texture_form(builtin, arguments, types, span);
  for (const Signature& signature : builtin.signatures) {
    if (std::optional<Overload> overload = match(builtin, signature, arguments, constant, types))
      return std::move(*overload);
  }
  throw no_signature(builtin, arguments, span);
}

}  // namespace lanework::wgsl

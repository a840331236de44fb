#include "ir/type_parser.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ir/syntax.h"

namespace lanework::ir {
namespace {

template <typename Enum>
std::vector<std::string_view> names_up_to(Enum last) {
  std::vector<std::string_view> names;
  for (int i = 0; i <= static_cast<int>(last); ++i) names.push_back(name_of(static_cast<Enum>(i)));
  return names;
}

const std::vector<std::string_view>& scalar_names() {
  static const std::vector<std::string_view> kNames =
      names_up_to(static_cast<Scalar>(static_cast<int>(Scalar::AbstractInt) - 1));
  return kNames;
}

/// Parses a literal such as `true`, `-3i`, `4u`, `0.5f` or `infh`.
std::optional<Constant> literal_in(std::string_view word) {
  if (word == "true" || word == "false") return Constant(Scalar::Bool, word == "true");
  if (word.empty()) return std::nullopt;
  const std::string_view digits = word.substr(0, word.size() - 1);
  const auto as = [](Scalar scalar, auto number) {
    return number ? std::optional(Constant(scalar, bits_of(scalar, *number))) : std::nullopt;
  };
  switch (word.back()) {
    case 'i': return as(Scalar::I32, parse_number<int32_t>(digits));
    case 'u': return as(Scalar::U32, parse_number<uint32_t>(digits));
    case 'f': return as(Scalar::F32, parse_number<float>(digits));
    case 'h': return as(Scalar::F16, parse_number<float>(digits));
    default: return std::nullopt;
  }
}

/// Parses the number in `u64(5)` or `f64(0.5)`. A hexadecimal number gives the raw bits, which is how a NaN
/// is written.
std::optional<Bits> bits_in_brackets(Scalar scalar, std::string_view word) {
  if (word.starts_with("0x")) {
    const std::optional<Bits> bits = parse_number<Bits>(word.substr(2), 16);
    return bits && *bits <= all_ones(scalar) ? bits : std::nullopt;
  }
  if (is_float(scalar)) {
    const std::optional<double> number = parse_number<double>(word);
    return number && (std::isinf(*number) || fits(scalar, *number)) ? std::optional(bits_of(scalar, *number))
                                                                    : std::nullopt;
  }
  const std::optional<Bits> magnitude = parse_number<Bits>(word.substr(word.starts_with('-') ? 1 : 0));
  if (!magnitude) return std::nullopt;
  const Integer value = word.starts_with('-') ? -Integer{*magnitude} : Integer{*magnitude};
  return holds(scalar, value) ? std::optional(wrap_to(scalar, value)) : std::nullopt;
}

std::optional<Texture> texture_named(std::string_view keyword) {
  if (!keyword.starts_with("texture_")) return std::nullopt;
  for (const auto family : {Texture::Family::Sampled, Texture::Family::Depth, Texture::Family::Storage}) {
    for (int dimension = 0; dimension <= static_cast<int>(Dimension::CubeArray); ++dimension) {
      const Texture texture{family, static_cast<Dimension>(dimension)};
      if (texture.keyword() == keyword) return texture;
    }
  }
  return std::nullopt;
}

bool is_width(char digit) { return digit >= '2' && digit <= '4'; }

}  // namespace

void TypeParser::declare_struct() {
  const std::string_view name = in_.word("a struct's name", "!");
  if (structs_.contains(name)) throw Fault(in_.last_span(), "'{}' is defined twice", name);
  std::vector<Member> members;
  in_.expect("{");
  do {
    Member& member = members.emplace_back();
    member.align = attribute("@align").value_or(0);
    member.size = attribute("@size").value_or(0);
    member.name = in_.word("a member's name");
    in_.expect(":");
    member.type = type();
  } while (in_.accept(","));
  in_.expect("}");
  structs_[name] = types_.structure(std::string(name.substr(1)), std::move(members));
}

const Type* TypeParser::type() {
  if (std::ranges::count(scalar_names(), in_.peek()) != 0) return scalar_type(scalar());
  if (in_.accept("token")) return token_type();
  const std::string_view name = in_.word("a type");
  const Span span = in_.last_span();
  if (const auto known = structs_.find(name); known != structs_.end()) return known->second;
  if (name == "sampler" || name == "sampler_comparison") return sampler_type(name != "sampler");
  if (const std::optional<Texture> named = texture_named(name)) return texture(*named);
  if (!in_.accept("<")) throw Fault(span, "unknown type '{}'", name);
  const Type* found = type_with_arguments(name, span);
  in_.expect(">");
  return found;
}

const Type* TypeParser::type_with_arguments(std::string_view name, Span span) {
  if (name == "atomic") return types_.atomic(scalar());
  if (name.size() == 4 && name.starts_with("vec") && is_width(name[3]))
    return vector_type(scalar(), name[3] - '0');
  if (name.size() == 6 && name.starts_with("mat") && is_width(name[3]) && name[4] == 'x' && is_width(name[5]))
    return matrix_type(scalar(), name[3] - '0', name[5] - '0');
  if (name == "tile") {
    const Scalar element = scalar();
    std::vector<uint32_t> shape;
    while (in_.accept(",")) shape.push_back(in_.integer<uint32_t>());
    if (!is_tile_shape(shape)) throw Fault(span, "a tile's extents must be powers of two, within the limits");
    return tile_type(element, shape);
  }
  if (name == "array") {
    const Type* element = type();
    return types_.array(element, in_.accept(",") ? in_.integer<uint32_t>() : 0);
  }
  if (name != "ptr") throw Fault(span, "unknown type '{}'", name);
  const Space where = space();
  in_.expect(",");
  const Type* pointee = type();
  return types_.pointer(where, pointee, access(where));
}

const Type* TypeParser::texture(Texture named) {
  if (named.family == Texture::Family::Depth) return texture_type(named);
  in_.expect("<");
  if (named.family == Texture::Family::Storage) {
    named.format = find_texel_format(in_.word("a format"));
    if (!named.format) throw Fault(in_.last_span(), "unknown format");
    named.access = access(Space::Handle);
  }
  named.scalar = named.format ? named.format->scalar() : scalar();
  in_.expect(">");
  return texture_type(named);
}

Scalar TypeParser::scalar() { return static_cast<Scalar>(in_.choice("a scalar type", scalar_names())); }

Space TypeParser::space() {
  return static_cast<Space>(in_.choice("an address space", names_up_to(Space::Handle)));
}

AccessMode TypeParser::access(Space space) {
  if (!in_.accept(",")) return syntax::default_access(space);
  return static_cast<AccessMode>(in_.choice("an access mode", syntax::kAccessModes));
}

std::optional<uint32_t> TypeParser::attribute(std::string_view name) {
  if (!in_.accept(name)) return std::nullopt;
  in_.expect("(");
  const auto number = in_.integer<uint32_t>();
  in_.expect(")");
  return number;
}

Constant TypeParser::constant() {
  if (const std::optional<Constant> literal = literal_in(in_.peek())) {
    in_.take();
    return *literal;
  }
  if (in_.peek().find_first_of("+-0123456789") == 0)
    throw in_.unexpected("a number that its suffix can hold");
  const Span start = in_.span();
  const Type* whole = type();
  in_.expect("(");
  if (!whole->is_scalar()) {
    const Constant read = composite(whole);
    return composites_.try_emplace(in_.text_since(start), read).first->second;
  }
  const std::optional<Bits> bits = bits_in_brackets(whole->scalar, in_.peek());
  if (!bits) throw in_.unexpected("a number that its type can hold");
  in_.take();
  in_.expect(")");
  return {whole->scalar, *bits};
}

Constant TypeParser::composite(const Type* type) {
  if (in_.accept(")")) return Constant::zero(type);
  std::vector<Constant> parts;
  for (uint32_t i = 0; i < type->count; ++i) {
    if (i > 0) in_.expect(",");
    const Span span = in_.span();
    if (parts.emplace_back(constant()).type() != type->part(i))
      throw Fault(span, "expected a constant of type '{}'", to_string(type->part(i)));
  }
  in_.expect(")");
  return {type, std::move(parts)};
}

}  // namespace lanework::ir

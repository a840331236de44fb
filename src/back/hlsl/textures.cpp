// Spells textures, samplers and their methods.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "back/hlsl/expressions.h"

namespace lanework::hlsl::back {
namespace {

using ir::Op;
using text::Expr;

/// A sampled texture is read four channels at a time. One that is written has those of its format.
uint32_t channels_of(const ir::Texture& type) { return type.format ? type.format->channels() : 4; }

}  // namespace

void Declarations::declare_handle(const ir::Variable& variable) {
  const std::string& name = names_.of(&variable);
  const auto bound = [&](char kind) {
    return fmt::format("{} : register({}{}, space{})", name, kind, variable.binding, variable.group);
  };
  if (!variable.type->texture) {
    return variables_.line("Sampler{}State {};", variable.type == ir::sampler_type(true) ? "Comparison" : "",
                           bound('s'));
  }
  constexpr std::array kDimensions{"1D", "1DArray", "2D", "2DArray", "3D", "Cube", "CubeArray"};
  const ir::Texture& texture = *variable.type->texture;
  const auto encoding = texture.format ? texture.format->encoding : TexelFormat::Encoding::Float;
  variables_.line("{}{}Texture{}<{}{}> {};", variable.is_coherent ? "globallycoherent " : "",
                  texture.format ? "RW" : "", kDimensions[static_cast<size_t>(texture.dimension)],
                  encoding == TexelFormat::Encoding::Unorm   ? "unorm "
                  : encoding == TexelFormat::Encoding::Snorm ? "snorm "
                                                             : "",
                  type(ir::numbers_type(texture.scalar, channels_of(texture))),
                  bound(texture.format ? 'u' : 't'));
}

const std::string& Declarations::extents_of(const ir::Variable& variable, const ir::Texture& texture) {
  std::string& name = sizes_[&variable];
  if (!name.empty()) return name;
  const std::string& whole = names_.of(&variable);
  name = names_.fresh(whole + "_extents");
  const std::string size = whole == "size" ? "extents" : "size";
  const std::string level = whole == "level" ? "mip" : "level";
  std::vector<std::string> arguments;
  if (!texture.format) arguments.push_back(level);
  for (uint32_t axis = 0; axis < texture.axes(); ++axis) arguments.push_back(size + '.' + "xyz"[axis]);
  if (texture.is_arrayed()) arguments.push_back(size + ".z");
  if (!texture.format) arguments.push_back(size + ".w");
  functions_.open(fmt::format("uint4 {}(uint {})", name, level));
  functions_.line("uint4 {} = (uint4)1;", size);
  functions_.line("{}.GetDimensions({});", whole, fmt::join(arguments, ", "));
  functions_.line("return {};", size);
  functions_.close("\n");
  return name;
}

Expressions::Text Expressions::on_texture(const Expr& expr) {
  const ir::Variable& variable = *expr.operands[0]->leaf->variable;
  const ir::Texture type = variable.type->texture.value_or(ir::Texture());
  const std::string& name = names_.of(&variable);
  if (expr.op < Op::TexelPointer) {
    const bool has_level = expr.op == Op::TextureDimensions;
    return {fmt::format("{}({}).{}", declarations_.extents_of(variable, type),
                        has_level ? value(*expr.operands[1]) : "0u",
                        has_level                         ? std::string_view("xyz", type.axes())
                        : expr.op == Op::TextureNumLayers ? "z"
                                                          : "w")};
  }

  // HLSL packs the coordinates, the layer and a load's level into one vector.
  const bool samples = expr.op >= Op::TextureSampleLevel;
  std::span<Expr* const> rest = std::span(expr.operands).subspan(samples ? 2 : 1);
  const size_t parts = 1 + (type.is_arrayed() ? 1 : 0) + (expr.op == Op::TextureLoad && !type.format ? 1 : 0);
  std::vector<Text> packed;
  for (const Expr* part : rest.first(parts)) packed.push_back(spell(*part));
  rest = rest.subspan(parts);
  const ir::Type* whole =
      ir::numbers_type(samples ? Scalar::F32 : Scalar::I32, type.coordinates() + parts - 1);
  const Text location = parts == 1 ? packed[0] : call(declarations_.type(whole), std::move(packed));

  const std::string element = fmt::format("{}[{}]", name, location.code);
  const uint32_t channels = channels_of(type);
  if (expr.op == Op::TexelPointer) return {element};
  if (expr.op == Op::TextureStore) {
    return {fmt::format("{} = {}", element,
                        channels == 4 ? value(*rest[0])
                                      : fmt::format("{}.{}", spell(*rest[0]).at_most(Level::Primary),
                                                    std::string_view("xyz", channels)))};
  }
  Text texel = samples       ? sample(expr, location, rest)
               : type.format ? Text{element}
                             : call(name + ".Load", {location});
  if (expr.op == Op::TextureSampleCompare) return texel;
  if (expr.type->is_scalar()) return {channels == 1 ? texel.code : texel.code + ".x"};
  if (channels == 4) return texel;
  std::vector<Text> all{texel};
  for (uint32_t channel = channels; channel < 4; ++channel) all.push_back({channel == 3 ? "1" : "0"});
  return call(declarations_.type(expr.type), std::move(all));
}

Expressions::Text Expressions::sample(const Expr& expr, Text location, std::span<Expr* const> rest) {
  std::vector<Text> arguments{{names_.of(expr.operands[1]->leaf->variable)}, std::move(location)};
  for (const Expr* operand : rest) arguments.push_back(spell(*operand));
  std::string method = expr.op == Op::TextureSampleLevel     ? "SampleLevel"
                       : expr.op == Op::TextureSampleGrad    ? "SampleGrad"
                       : expr.op == Op::TextureSampleCompare ? "SampleCmpLevel"
                                                             : "GatherCmp";
  if (expr.op == Op::TextureGather) {
    constexpr std::array kChannels{"GatherRed", "GatherGreen", "GatherBlue", "GatherAlpha"};
    method = kChannels[rest[0]->leaf->bits()];
    arguments.erase(arguments.begin() + 2);
  }
  if (expr.op == Op::TextureSampleCompare && rest[1]->kind == Expr::Kind::Constant &&
      rest[1]->leaf->bits() == 0) {
    method += "Zero";
    arguments.erase(arguments.begin() + 3);
  }
  return call(names_.of(expr.operands[0]->leaf->variable) + "." + method, std::move(arguments));
}

}  // namespace lanework::hlsl::back

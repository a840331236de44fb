#include "front/hlsl/textures.h"

#include <algorithm>

#include "front/hlsl/predeclared.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using ir::TextureCall;

Scalar channel_type(Scalar base) {
  return is_float(base) ? Scalar::F32 : is_signed(base) ? Scalar::I32 : Scalar::U32;
}

/// How many coordinates a location has, the layer included.
uint32_t rank_of(const ir::Texture& type) { return type.coordinates() + (type.is_arrayed() ? 1 : 0); }

const Type* numbers(Emitter& emit, Scalar base, uint32_t count) {
  return emit.types.numeric(base, {0, count == 1 ? 0 : count});
}

Value component(Emitter& emit, const Value& whole, uint32_t index) {
  return whole.type->count == 0 ? whole : emit.part(whole, index);
}

/// Splits a location into the coordinates and the layer. Returns the whole, converted to `count` components.
Value locate(Emitter& emit, TextureCall& call, const Value& given, Scalar base, uint32_t count) {
  Value whole = emit.convert(given, numbers(emit, base, count));
  const uint32_t coordinates = call.type().coordinates();
  call.coordinates = emit.gather(numbers(emit, base, coordinates), {whole}).ir;
  if (!call.type().is_arrayed()) return whole;
  Value layer = component(emit, whole, coordinates);
  if (is_float(base))
    layer = emit.apply(Op::Convert, emit.types.numeric(Scalar::I32),
                       {emit.apply(Op::Round, layer.type, {layer})});
  call.layer = layer.ir;
  return whole;
}

Fault lacks(const Call& call) {
  return {call.emit.span(), "a '{}' has no '{}'", to_string(call.object.type), call.intrinsic.name};
}

ir::Value* offset_at(Call& call, size_t position) {
  const ir::Texture type = texture_of(call.object.type);
  if (position >= call.inputs.size()) return nullptr;
  if (type.is_cube()) throw Fault(call.inputs[position].span, "a cube takes no offset");
  return call.emit.convert(call.inputs[position], numbers(call.emit, Scalar::I32, type.axes())).ir;
}

Value load_texel(Call& call) {
  Emitter& emit = call.emit;
  TextureCall load{.op = Op::TextureLoad, .texture = call.object.ir, .level = emit.builder.u32(0)};
  if (load.type().is_cube()) throw lacks(call);
  const uint32_t rank = rank_of(load.type());
  const bool has_level = !call.object.type->buffer.is_writable;
  const Value whole = locate(emit, load, call.inputs[0], Scalar::I32, rank + (has_level ? 1 : 0));
  if (has_level) load.level = emit.part(whole, rank).ir;
  if (ir::Value* offset = offset_at(call, 1))
    load.coordinates = emit.apply(Op::Add, offset->type, {load.coordinates, offset});
  return read_texture(emit, load, call.object.type->element);
}

/// Starts an operation whose first arguments are a sampler and a location.
TextureCall with_sampler(Call& call) {
  const Op op = call.intrinsic.op;
  const bool compares = op == Op::TextureSampleCompare || op == Op::TextureGatherCompare;
  TextureCall made{.op = op, .texture = call.object.ir, .sampler = call.inputs[0].ir};
  const ir::Texture& type = made.type();
  if (call.object.type->buffer.is_writable || (op >= Op::TextureGather && type.axes() != 2) ||
      (compares && type.axes() == 3))
    throw lacks(call);
  if (call.inputs[0].type != call.emit.types.sampler(compares))
    throw wrong_argument(call, call.inputs[0], compares ? "a 'SamplerComparisonState'" : "a 'SamplerState'");
  if (op != Op::TextureGather && !is_float(type.scalar)) {
    throw unsupported({call.emit.span(), "'{}' filters floats, so it cannot read a '{}'", call.intrinsic.name,
                       to_string(call.object.type)});
  }
  locate(call.emit, made, call.inputs[1], Scalar::F32, rank_of(type));
  if (compares) made.reference = input_as(call, 2, Scalar::F32).ir;
  return made;
}

Value sample(Call& call) {
  Emitter& emit = call.emit;
  TextureCall made = with_sampler(call);
  const size_t inputs = call.intrinsic.inputs;
  if (made.op == Op::TextureSampleGrad) {
    const Type* gradient = numbers(emit, Scalar::F32, made.type().coordinates());
    made.ddx = emit.convert(call.inputs[2], gradient).ir;
    made.ddy = emit.convert(call.inputs[3], gradient).ir;
  } else {
    made.level = (call.intrinsic.name.ends_with("Zero") ? emit.number(Scalar::F32, 0)
                                                        : input_as(call, inputs - 1, Scalar::F32))
                     .ir;
  }
  made.offset = offset_at(call, inputs);
  return read_texture(emit, made,
                      made.reference ? emit.types.numeric(Scalar::F32) : call.object.type->element);
}

/// With four offsets, each component is from a gather of its own.
Value gather(Call& call) {
  Emitter& emit = call.emit;
  TextureCall made = with_sampler(call);
  const std::string_view name = call.intrinsic.name;
  made.channel = emit.builder.u32(name.ends_with("Green")   ? 1
                                  : name.ends_with("Blue")  ? 2
                                  : name.ends_with("Alpha") ? 3
                                                            : 0);
  const Type* result = emit.types.vector(call.object.type->element->base, 4);
  const auto with_offset = [&](uint32_t i) {
    made.offset = offset_at(call, call.intrinsic.inputs + i);
    return read_texture(emit, made, result);
  };
  const size_t offsets = call.inputs.size() - call.intrinsic.inputs;
  if (offsets <= 1) return with_offset(0);
  if (offsets != 4) throw Fault(emit.span(), "'{}' takes one offset or four, not {}", name, offsets);
  return emit.generate(result, [&](uint32_t i) { return emit.part(with_offset(i), i); });
}

Value dimensions(Call& call) {
  Emitter& emit = call.emit;
  TextureCall query{.texture = call.object.ir,
                    .level = call.inputs.empty() ? emit.builder.u32(0) : input_as(call, 0, Scalar::U32).ir};
  const auto add = [&](Op op, uint32_t count) {
    query.op = op;
    const Type* type = numbers(emit, Scalar::U32, count);
    const Value result{type, query.emit(emit.builder, type->ir)};
    for (uint32_t i = 0; i < count; ++i) call.outputs.push_back(component(emit, result, i));
  };
  add(Op::TextureDimensions, query.type().axes());
  if (query.type().is_arrayed()) add(Op::TextureNumLayers, 1);
  if (!call.inputs.empty()) add(Op::TextureNumLevels, 1);
  return emit.nothing();
}

constexpr Intrinsic method(std::string_view name, Value (*lower)(Call&), Op op, uint8_t inputs,
                           uint8_t offsets = 1) {
  return {.name = name, .lower = lower, .op = op, .inputs = inputs, .optional_inputs = offsets};
}

constexpr Intrinsic kMethods[] = {
    method("Load", load_texel, Op::TextureLoad, 1),
    method("SampleLevel", sample, Op::TextureSampleLevel, 3),
    method("SampleGrad", sample, Op::TextureSampleGrad, 4),
    method("SampleCmpLevelZero", sample, Op::TextureSampleCompare, 3),
    method("SampleCmpLevel", sample, Op::TextureSampleCompare, 4),
    method("Gather", gather, Op::TextureGather, 2),
    method("GatherRed", gather, Op::TextureGather, 2, 4),
    method("GatherGreen", gather, Op::TextureGather, 2, 4),
    method("GatherBlue", gather, Op::TextureGather, 2, 4),
    method("GatherAlpha", gather, Op::TextureGather, 2, 4),
    method("GatherCmp", gather, Op::TextureGatherCompare, 3),
    method("GatherCmpRed", gather, Op::TextureGatherCompare, 3, 4),
    method("GetDimensions", dimensions, Op::TextureDimensions, 0, 0),
};

}  // namespace

ir::Texture texture_of(const Type* type, uint16_t modifiers) {
  using Encoding = TexelFormat::Encoding;
  const Scalar base = type->element->base;
  const bool is_buffer = type->is(Type::Kind::Buffer);
  ir::Texture made{.dimension = is_buffer ? ir::Dimension::Buffer : type->dimension,
                   .scalar = channel_type(base)};
  if (!type->buffer.is_writable && !is_buffer) return made;
  made.family = ir::Texture::Family::Storage;
  made.access = ir::AccessMode::ReadWrite;
  const auto channels = static_cast<uint32_t>(type->element->scalars);
  made.format = &plain_format(made.scalar, channels);
  if (size_of(base) == 2) made.format = find_texel_format(made.format->encoding, 16, channels);
  if (is_float(base) && (modifiers & (ast::kUnorm | ast::kSnorm)) != 0)
    made.format = find_texel_format(modifiers & ast::kUnorm ? Encoding::Unorm : Encoding::Snorm, 8, channels);
  return made;
}

std::optional<Intrinsic> find_texture_method(const Type* texture, std::string_view name, size_t arguments) {
  const auto* found = std::ranges::find(kMethods, name, &Intrinsic::name);
  if (found == std::end(kMethods)) return std::nullopt;
  Intrinsic own = *found;
  if (texture->buffer.is_writable) own.optional_inputs = 0;
  if (own.op != Op::TextureDimensions) return own;
  const ir::Texture type = texture_of(texture);
  const uint32_t extents = type.axes() + (type.is_arrayed() ? 1 : 0);
  own.inputs = arguments > extents && !texture->buffer.is_writable ? 1 : 0;
  own.least_outputs = own.most_outputs = extents + own.inputs;
  return own;
}

void list_texture_methods(Names& names) {
  for (const Intrinsic& known : kMethods) names.push_back(known.name);
}

Address texel_address(Emitter& emit, const Value& texture, const Value& position, ir::Value* level) {
  TextureCall call{
      .op = Op::TextureLoad, .texture = texture.ir, .level = level ? level : emit.builder.u32(0)};
  if (call.type().is_cube()) throw Fault(emit.span(), "'{}' cannot be indexed", to_string(texture.type));
  const bool has_sign = position.type->is_numeric() && is_signed(emit.concrete(position).base());
  locate(emit, call, position, has_sign ? Scalar::I32 : Scalar::U32, rank_of(call.type()));
  return {.type = texture.type->element, .pointer = texture.ir, .texel = std::make_shared<TextureCall>(call)};
}

Value read_texture(Emitter& emit, const TextureCall& call, const Type* element) {
  const Type* given = numbers(emit, call.type().scalar, element->scalars == 1 ? 1 : 4);
  return emit.gather(element, {{given, call.emit(emit.builder, given->ir), emit.span()}});
}

void write_texel(Emitter& emit, TextureCall call, const Value& value) {
  const Scalar scalar = call.type().scalar;
  Values channels{value};
  for (uint64_t channel = value.type->scalars; channel < 4; ++channel)
    channels.push_back(emit.number(scalar, channel == 3 ? 1 : 0));
  call.op = Op::TextureStore;
  call.texel = emit.gather(emit.types.vector(scalar, 4), std::move(channels)).ir;
  call.emit(emit.builder, nullptr);
}

}  // namespace lanework::hlsl

#include <algorithm>

#include "base/fault.h"
#include "passes/rewrite.h"
#include "passes/textures/codec.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;
using Family = Texture::Family;

void retype(Module& module, Variable& variable, const Type* type) {
  variable.type = type;
  variable.pointer->type = module.types.pointer(Space::Handle, type, variable.pointer->type->access);
}

/// WGSL's types say more than HLSL's: a storage texture's format and access, and whether one holds depths.
void complete_types(Module& module, const Handles& handles) {
  struct Uses {
    bool loads = false;
    bool stores = false;
    bool compares = false;
  };
  SideTable<Variable, Uses> uses;
  const auto note = [&](const Inst& inst) {
    if (!is_on_texture(inst.op)) return;
    Uses& own = uses[inst.operands[0]->variable];
    own.loads |= inst.op == Op::TextureLoad;
    own.stores |= inst.op == Op::TextureStore;
    own.compares |= TextureCall::of(inst).reference != nullptr;
  };
  for (const Function* function : module.functions) walk(function->body, note);
  const std::vector<Variable*> variables = handle_variables(module);
  for (size_t i = 0; i < variables.size(); ++i) {
    Variable& variable = *variables[i];
    if (!variable.type->texture) continue;
    Texture type = *variable.type->texture;
    if (type.dimension == Dimension::D1Array)
      throw Fault(variable.span, "WGSL has no arrays of 1D textures, so '{}' cannot be exported",
                  variable.name);
    if (uses[&variable].compares) type.family = Family::Depth;
    if (type.format) {
      if (!handles.empty() && handles[i].format) type.format = handles[i].format;
      if (type.format->alignment() != type.format->bytes())
        type.format = find_texel_format(type.format->encoding, type.format->bits[0], 4);
      type.access = !uses[&variable].loads   ? AccessMode::Write
                    : uses[&variable].stores ? AccessMode::ReadWrite
                                             : AccessMode::Read;
    }
    retype(module, variable, texture_type(type));
  }
}

void refuse_what_wgsl_lacks(const Inst& inst) {
  const Variable* variable = inst.operands.empty() ? nullptr : path_of(inst.operands[0]).root->variable;
  const bool is_plain = inst.op == Op::Load || inst.op == Op::Store || inst.op == Op::TextureLoad;
  const Span span = inst.origin.span;
  if (variable && variable->is_coherent && is_plain)
    throw Fault(span, "WGSL has nothing like 'globallycoherent', so this access cannot be exported");
  if (!is_on_texture(inst.op)) return;
  const TextureCall call = TextureCall::of(inst);
  if (inst.op == Op::TexelPointer) throw Fault(span, "WGSL has no atomics on textures");
  if (call.reference && call.level && !is_constant(call.level, 0))
    throw Fault(span, "WGSL compares only in the first level");
  if (call.type().axes() == 1 && (call.offset || call.ddx))
    throw Fault(span, "WGSL samples a 1D texture with neither an offset nor gradients");
  for (uint32_t i = 0; call.offset && i < call.offset->type->count; ++i) {
    if (!call.offset->is_constant() || static_cast<uint32_t>(call.offset->constant.part(i).bits() + 8) > 15)
      throw Fault(span, "WGSL's offsets are constants from -8 to 7");
  }
}

/// Whether a load or a store is inside its texture.
Number is_inside(const TextureCall& call, TexelEmitter& emit) {
  Builder& builder = emit.builder();
  const Type* word = scalar_type(Scalar::U32);
  const auto query = [&](Op op, const Type* result) {
    return TextureCall{.op = op, .texture = call.texture, .level = call.level ? call.level : builder.u32(0)}
        .emit(builder, result);
  };
  const auto is_below = [&](Value* index, Value* bound) {
    Value* each = builder.binary(Op::Lt, builder.convert(index, Scalar::U32), bound);
    return emit(each->type->is_scalar() ? each : builder.emit(Op::All, each->type->element, {each}));
  };
  Number inside = is_below(call.coordinates,
                           query(Op::TextureDimensions, with_scalar(call.coordinates->type, Scalar::U32)));
  if (call.layer) inside = inside & is_below(call.layer, query(Op::TextureNumLayers, word));
  if (call.level && !is_constant(call.level, 0))
    inside = inside & is_below(call.level, query(Op::TextureNumLevels, word));
  return inside;
}

/// Emits a call with the result that WGSL gives it, and converts that.
Value* match(TextureCall call, const Type* wanted, TexelEmitter& emit) {
  Builder& builder = emit.builder();
  const Texture& type = call.type();
  const bool is_depth = type.family == Family::Depth;
  if (call.op < Op::TextureLoad || !wanted || call.op >= Op::TextureSampleCompare)
    return call.emit(builder, wanted);
  if (is_depth && call.ddx)
    throw Fault(builder.origin.span, "WGSL samples a depth texture with no gradients");
  if (is_depth && call.sampler && is_float(call.level->scalar()))
    call.level = builder.convert(call.level, Scalar::I32);
  Value* given = call.emit(builder, numbers_type(type.scalar, is_depth ? 1 : 4));
  if (given->type == wanted) return given;
  if (!is_depth) return builder.extract(given, builder.u32(0));
  return emit.join({emit(given), emit.f32(0), emit.f32(0), emit.f32(1)});
}

}  // namespace

void match_texture_functions(Module& module, const Handles& handles, bool is_from_hlsl) {
  if (is_from_hlsl) complete_types(module, handles);
  replace_all(module, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    refuse_what_wgsl_lacks(inst);
    if (!is_on_texture(inst.op)) return std::nullopt;
    TexelEmitter emit(builder);
    const TextureCall call = TextureCall::of(inst);
    const Type* result = inst.results.empty() ? nullptr : inst.result()->type;
    if (!is_from_hlsl || (call.op != Op::TextureLoad && call.op != Op::TextureStore))
      return match(call, result, emit);
    // Direct3D defines what happens outside a texture, and HLSL relies on that.
    const Number inside = is_inside(call, emit);
    if (result)
      return builder.select(builder.zero(result), match(call, result, emit), Emitter::value(inside));
    const auto nothing = [] { return Numbers(); };
    emit.branch(inside, [&] { return call.emit(builder, nullptr), nothing(); }, nothing);
    return nullptr;
  });
}

}  // namespace lanework::passes

#include <algorithm>
#include <cstddef>

#include "passes/rewrite.h"
#include "passes/text/passes.h"
#include "passes/textures/passes.h"
#include "passes/textures/sampling.h"

namespace lanework::passes {
namespace {

using namespace ir;
using Action = TexelNote::Action;

bool is_handle(const Value* value) {
  return value->type->is(Type::Kind::Pointer) && value->type->space == Space::Handle;
}

Image add_image(Module& module, const Variable& variable, const Texture& type, const Handle& handle) {
  const TexelFormat& format = handle.format ? *handle.format : type.usual_format();
  Variable texels = variable;
  texels.space = Space::Storage;
  texels.type = module.types.array(stored_type(format, module.types), 0);
  texels.alignment = format.alignment();
  texels.texture = &type;
  const size_t bytes = handle.has_levels ? sizeof(TextureDescriptor) : offsetof(TextureDescriptor, offsets);
  const Variable descriptor{.name = module.keep(std::string(variable.name) + "_descriptor"),
                            .space = Space::Uniform,
                            .type = module.types.array(scalar_type(Scalar::U32), bytes / 4),
                            .writable = false,
                            .span = variable.span,
                            .group = variable.group,
                            .binding = variable.binding,
                            .is_descriptor = true};
  return {&type, &format, handle.has_levels, module.add_variable(texels)->pointer,
          module.add_variable(descriptor)->pointer};
}

/// Emits one operation on a texture.
class Operation {
 public:
  Operation(const Inst& inst, const Image& image, Builder& builder)
      : call_(TextureCall::of(inst)),
        result_(inst.results.empty() ? nullptr : inst.result()->type),
        image_(image),
        builder_(builder),
        emit_(builder),
        codec_(emit_, *image.format) {
    if (call_.sampler || !call_.level) return;
    if (!is_constant(call_.level, 0)) number_ = emit_(call_.level).as(Scalar::U32);
  }

  Value* sample(const Sampler& sampler) {
    Value* value = emit_.join(passes::sample(emit_, image_, sampler, call_), result_);
    note(Action::Sample, emit_(builder_.boolean(true)), value);
    return value;
  }

  Value* access() {
    const Level level(emit_, image_, number_);
    switch (call_.op) {
      case Op::TextureNumLevels: return Emitter::value(Level::count(emit_, image_));
      case Op::TextureNumLayers:
        return Emitter::value(image_.type->is_cube() ? level.extents.back() / 6 : level.extents.back());
      case Op::TextureDimensions: return dimensions(level);
      case Op::TextureLoad: return load(level);
      case Op::TextureStore: return store(level);
      default: return pointer(level);
    }
  }

 private:
  Number has_level() {
    return number_ ? *number_ < Level::count(emit_, image_) : emit_(builder_.boolean(true));
  }

  /// The coordinates and then the layer, all of one type.
  Numbers position(Scalar type) {
    Numbers all = emit_.split(call_.coordinates);
    if (call_.layer) all.push_back(emit_(call_.layer));
    for (Number& coordinate : all) coordinate = coordinate.to(type);
    return all;
  }

  Number is_inside(const Level& level, const Numbers& at) {
    Number inside = has_level();
    for (size_t axis = 0; axis < at.size(); ++axis) inside = inside & (at[axis] < level.extents[axis]);
    return inside;
  }

  void note(Action action, Number inside, Value* value) {
    Values operands{image_.texels, builder_.u32(static_cast<uint32_t>(action)),
                    emit_.join(position(call_.coordinates->scalar())),
                    call_.level ? call_.level : builder_.u32(0), Emitter::value(inside)};
    if (value) operands.push_back(value);
    builder_.append(Op::NoteTexel, std::move(operands));
  }

  Value* dimensions(const Level& level) {
    Numbers extents = level.extents;
    for (Number& extent : extents) extent = number_ ? choose(has_level(), extent, emit_.u32(0)) : extent;
    return emit_.join(extents, result_);
  }

  Value* load(const Level& level) {
    const Numbers at = position(Scalar::U32);
    const Number inside = is_inside(level, at);
    const Type* stored = image_.texels->type->element->element;
    // Every format takes zero bits for zero, so only the load itself needs the branch.
    const Numbers pieces = emit_.branch(
        inside, [&] { return emit_.split(builder_.load(level.pointer_to(level.index_of(at)))); },
        [&] { return emit_.split(builder_.zero(stored)); });
    Numbers channels = codec_.decode(emit_.join(pieces, stored));
    if (image_.format->channels() < 4) channels[3] = inside.to(channels[3].scalar());
    Value* value = emit_.join(channels, result_);
    note(Action::Load, inside, value);
    return value;
  }

  Value* store(const Level& level) {
    const Numbers at = position(Scalar::U32);
    const Number inside = is_inside(level, at);
    Value* stored = codec_.encode(emit_.split(call_.texel));
    // The branch has a result, so that a trace does not take it for a statement.
    const auto write = [&] {
      builder_.store(level.pointer_to(level.index_of(at)), stored);
      return Numbers{inside};
    };
    emit_.branch(inside, write, [&] { return Numbers{inside}; });
    note(Action::Store, inside, call_.texel);
    return nullptr;
  }

  Value* pointer(const Level& level) {
    require_atomic_format(*image_.texels->variable, *image_.format);
    const Numbers at = position(Scalar::U32);
    const Number inside = is_inside(level, at);
    note(Action::Update, inside, nullptr);
    return builder_.access(image_.texels,
                           Emitter::value(choose(inside, level.index_of(at), emit_.u32(UINT32_MAX))));
  }

  const TextureCall call_;
  const Type* result_;
  const Image& image_;
  Builder& builder_;
  TexelEmitter emit_;
  Codec codec_;
  std::optional<Number> number_;  ///< That of the level, unless it is the first.
};

}  // namespace

void resolve_handles(Module& module) {
  const auto takes_handle = [](const Function* function) {
    return std::ranges::any_of(function->body.parameters, is_handle);
  };
  if (std::ranges::any_of(module.functions, takes_handle))
    specialize_functions(module, [](const Path& pointer) { return !is_handle(pointer.root); });
}

void lower_textures(Module& module, const Handles& handles) {
  const std::vector<Variable*> variables = handle_variables(module);
  resolve_handles(module);
  if (!handles.empty()) convert_typed_buffers(module, handles);
  SideTable<Variable, Image> images;
  SideTable<Variable, Sampler> samplers;
  for (size_t i = 0; i < variables.size(); ++i) {
    const Handle handle = handles.empty() ? Handle() : handles[i];
    const Variable* variable = variables[i];
    if (const std::optional<Texture>& type = variable->type->texture)
      images[variable] = add_image(module, *variable, *type, handle);
    samplers[variable] = handle.sampler;
  }
  if (std::erase_if(module.variables, [](const Variable* any) { return is_handle(any->pointer); }) == 0)
    return;

  const uint32_t before = module.inst_count();
  replace_all(module, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (!is_on_texture(inst.op)) return std::nullopt;
    check_size(module, module.inst_count() - before);
    Operation operation(inst, images[inst.operands[0]->variable], builder);
    return inst.op >= Op::TextureSampleLevel ? operation.sample(samplers[inst.operands[1]->variable])
                                             : operation.access();
  });
}

}  // namespace lanework::passes

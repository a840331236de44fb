#include <fmt/format.h>

#include "lanework/error.h"
#include "passes/rewrite.h"
#include "passes/textures/codec.h"
#include "passes/textures/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Rewrites one Load or Store of an element, or of one of its components.
Value* convert(const Inst& access, const Path& path, const TexelFormat& format, Builder& builder) {
  TexelEmitter emit(builder);
  const Codec codec(emit, format);
  const Type* element = path.steps[0]->result()->type->element;
  Value* index = path.steps[0]->operands[1];
  Value* component = path.steps.size() > 1 ? path.steps[1]->operands[1] : nullptr;
  Value* pointer = builder.access(path.root, index);
  if (access.op == Op::Load) {
    const Number is_inside = emit(index).as(Scalar::U32) <
                             emit(builder.emit(Op::ArrayLength, scalar_type(Scalar::U32), {path.root}));
    Numbers channels = codec.decode(builder.load(pointer));
    for (Number& channel : channels)
      channel = choose(is_inside, channel, channel.like(0)).to(element->scalar);
    Value* whole = emit.join(channels, element);
    return component ? builder.extract(whole, component) : whole;
  }

  Numbers channels = emit.split(access.operands[1]);
  for (Number& channel : channels) channel = channel.to(format.scalar());
  if (component) {
    const Number stored = channels[0];
    channels = codec.decode(builder.load(pointer));
    for (uint32_t i = 0; i < element->count; ++i)
      channels[i] = choose(emit(component) == i, stored, channels[i]);
  }
  builder.store(pointer, codec.encode(codec.complete(channels)));
  return nullptr;
}

}  // namespace

void require_atomic_format(const Variable& variable, const TexelFormat& format) {
  if (format.bits[0] == 32 && format.channels() == 1) return;
  throw Error(Error::Kind::InvalidCall,
              fmt::format("binding '{}' has atomics, so it needs the format '{}', not '{}'", variable.name,
                          plain_format(format.scalar(), 1).name, format.name));
}

void convert_typed_buffers(Module& module, const Handles& handles) {
  SideTable<Variable, const TexelFormat*> formats;
  const std::vector<Variable*> variables = handle_variables(module);
  for (size_t i = 0; i < handles.size(); ++i) {
    Variable& buffer = *variables[i];
    if (!buffer.is_typed || !handles[i].format) continue;
    formats[&buffer] = handles[i].format;
    buffer.type = module.types.array(stored_type(*handles[i].format, module.types), 0);
    buffer.pointer->type = module.types.pointer(buffer.space, buffer.type, buffer.pointer->type->access);
  }
  replace_all(module, [&](Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (inst.operands.empty() || inst.op == Op::ArrayLength) return std::nullopt;
    const Path path = path_of(inst.operands[0]);
    const TexelFormat* format = path.root->variable ? formats[path.root->variable] : nullptr;
    if (!format) return std::nullopt;
    if (inst.op == Op::Access || inst.op == Op::Name) return nullptr;
    if (!inst.is(kAtomic)) return convert(inst, path, *format, builder);
    require_atomic_format(*path.root->variable, *format);
    inst.operands[0] = builder.access(path.root, path.steps[0]->operands[1]);
    return std::nullopt;
  });
}

}  // namespace lanework::passes

#include "ir/textures.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace lanework::ir {
namespace {

using Field = Value* TextureCall::*;

/// The operands that an operation must have, in order.
std::vector<Field> fields_of(Op op, const Texture& type) {
  using Call = TextureCall;
  std::vector<Field> fields{&Call::texture};
  if (op >= Op::TextureSampleLevel) fields.push_back(&Call::sampler);
  if (op >= Op::TexelPointer) fields.push_back(&Call::coordinates);
  if (op >= Op::TexelPointer && type.is_arrayed()) fields.push_back(&Call::layer);
  switch (op) {
    case Op::TextureDimensions:
    case Op::TextureLoad:
    case Op::TextureSampleLevel: fields.push_back(&Call::level); break;
    case Op::TextureStore: fields.push_back(&Call::texel); break;
    case Op::TextureSampleGrad: fields.insert(fields.end(), {&Call::ddx, &Call::ddy}); break;
    case Op::TextureSampleCompare: fields.insert(fields.end(), {&Call::reference, &Call::level}); break;
    case Op::TextureGather: fields.push_back(&Call::channel); break;
    case Op::TextureGatherCompare: fields.push_back(&Call::reference); break;
    default: break;
  }
  return fields;
}

}  // namespace

TextureCall TextureCall::of(const Inst& inst) {
  TextureCall call{.op = inst.op};
  const Type* pointee = inst.operands.empty() ? nullptr : inst.operands[0]->type->element;
  if (!pointee || !pointee->texture) return call;
  std::vector<Field> fields = fields_of(inst.op, *pointee->texture);
  if (inst.op >= Op::TextureSampleLevel && inst.operands.size() > fields.size())
    fields.push_back(&TextureCall::offset);
  for (size_t i = 0; i < fields.size() && fields.size() == inst.operands.size(); ++i)
    call.*fields[i] = inst.operands[i];
  return call;
}

Values TextureCall::operands() const {
  Values all;
  for (const Field field : fields_of(op, type())) all.push_back(this->*field);
  if (offset) all.push_back(offset);
  return all;
}

Value* TextureCall::emit(Builder& builder, const Type* result) const {
  Inst* inst = builder.append(op, operands());
  return result ? builder.module().add_result(inst, result) : nullptr;
}

const Texture& TextureCall::type() const {
  const std::optional<Texture>& type = texture->type->element->texture;
  if (!type) internal_error("an operation on a texture has none");
  return *type;
}

std::vector<Variable*> handle_variables(const Module& module) {
  std::vector<Variable*> all = module.resources();
  std::erase_if(all, [](const Variable* variable) { return variable->is_buffer() && !variable->is_typed; });
  return all;
}

std::string key_of(const Handles& handles) {
  std::string key;
  const auto add = [&](auto... numbers) { ((key += fmt::format(" {}", static_cast<double>(numbers))), ...); };
  for (const auto& [format, has_levels, sampler] : handles) {
    // The structured binding stops compiling if a member is added, so none can be left out of the key.
    const auto& [mag, min, mipmap, modes, least, most, compare, border, reduction] = sampler;
    key += fmt::format(" {}", format ? format->name : "-");
    add(has_levels, mag, min, mipmap, modes[0], modes[1], modes[2], least, most,
        compare ? static_cast<int>(*compare) : -1, border[0], border[1], border[2], border[3], reduction);
  }
  return key;
}

}  // namespace lanework::ir

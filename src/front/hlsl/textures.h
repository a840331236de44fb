// HLSL's textures, in terms of the operations of ir/op.def.
#pragma once

#include <optional>

#include "front/hlsl/intrinsics.h"
#include "front/hlsl/memory.h"

namespace lanework::hlsl {

/// The IR's type for a texture or a typed buffer. `modifiers` may have ast::kUnorm or ast::kSnorm, which
/// suggest a format.
ir::Texture texture_of(const Type* type, uint16_t modifiers = 0);

/// Finds the method that takes so many arguments, or else any of that name.
std::optional<Intrinsic> find_texture_method(const Type* texture, std::string_view name, size_t arguments);
void list_texture_methods(Names& names);

/// Returns the address of `texture[position]`, in the first level unless one is given. The texture's `ir` is
/// a pointer.
Address texel_address(Emitter& emit, const Value& texture, const Value& position, ir::Value* level = nullptr);

/// Emits an operation that gives a texel, and converts that to a texture's element type.
Value read_texture(Emitter& emit, const ir::TextureCall& call, const Type* element);
void write_texel(Emitter& emit, ir::TextureCall call, const Value& value);

}  // namespace lanework::hlsl

// Textures, samplers and texel formats, in terms of buffers. Every device and the checker start from this.
#pragma once

#include "ir/textures.h"

namespace lanework::passes {

/// Copies each function that takes a texture or a sampler, once for each that it is given. Every operation on
/// a texture then names a variable.
void resolve_handles(ir::Module& module);

/// Makes the accesses to each typed buffer that has a format convert its texels.
void convert_typed_buffers(ir::Module& module, const ir::Handles& handles);

/// Runs those two, and then adds two buffers for each texture, its texels and its descriptor. Samplers become
/// code. It throws an InvalidCall error for an atomic on a format that has none.
void lower_textures(ir::Module& module, const ir::Handles& handles);

/// Throws that error, unless the format holds one 32-bit integer.
void require_atomic_format(const ir::Variable& variable, const TexelFormat& format);

}  // namespace lanework::passes

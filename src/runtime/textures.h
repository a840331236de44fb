// The layout of textures, and which bindings they fit.
#pragma once

#include "ir/textures.h"
#include "lanework/reflection.h"
#include "runtime/argument_rules.h"

namespace lanework::runtime {

/// A shape that has been checked, with what follows from it.
struct TextureLayout {
  /// Throws an InvalidCall error if the shape is not valid, or passes a limit.
  explicit TextureLayout(const TextureShape& given);

  TextureShape shape_of(uint32_t level) const;
  uint64_t offset_of(uint32_t level) const { return uint64_t{descriptor.offsets[level]} * format->bytes(); }

  TextureShape shape;
  const TexelFormat* format;
  ir::TextureDescriptor descriptor;
  uint64_t bytes = 0;
};

// These throw an InvalidCall error whose message goes on from the binding's name.
void check_format(const Binding& binding, const TextureType& type, const TexelFormat& format);
void check_shape(const Binding& binding, const TextureType& type, const TextureShape& shape);
void check_sampler(const Binding& binding, const Sampler& sampler);

/// Such as "binding 'x' (0:1)".
std::string describe(const Binding& binding);

}  // namespace lanework::runtime

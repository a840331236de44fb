#pragma once

#include <optional>

#include "ir/textures.h"
#include "passes/textures/codec.h"

namespace lanework::passes {

/// A texture that has become a buffer of texels and an ir::TextureDescriptor.
struct Image {
  const ir::Texture* type = nullptr;
  const TexelFormat* format = nullptr;
  bool has_levels = false;
  ir::Value* texels = nullptr;
  ir::Value* descriptor = nullptr;
};

/// Emits the addresses of the texels in one level of an image.
class Level {
 public:
  /// Takes the first level if `number` is empty. A number past the last gives one that must not be accessed.
  Level(TexelEmitter& emit, const Image& image, std::optional<ir::Number> number = std::nullopt);

  /// How many levels an image has.
  static ir::Number count(TexelEmitter& emit, const Image& image);

  /// A texel's number in the buffer. It takes a u32 for each of the texture's axes, and then any layer.
  ir::Number index_of(const Numbers& position) const;
  /// The index must be that of a texel in the level.
  ir::Value* pointer_to(ir::Number index) const;

  Numbers extents;  ///< As many as a position has.

 private:
  TexelEmitter& emit_;
  const Image& image_;
  std::optional<ir::Number> offset_;
};

}  // namespace lanework::passes

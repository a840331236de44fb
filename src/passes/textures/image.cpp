#include "passes/textures/image.h"

#include <cstddef>

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDepthWord = offsetof(TextureDescriptor, depth) / 4;
constexpr uint32_t kLevelsWord = offsetof(TextureDescriptor, levels) / 4;
constexpr uint32_t kOffsetsWord = offsetof(TextureDescriptor, offsets) / 4;

Number word_of(TexelEmitter& emit, const Image& image, Number word) {
  return emit(emit.builder().load(emit.builder().access(image.descriptor, Emitter::value(word))));
}

}  // namespace

Level::Level(TexelEmitter& emit, const Image& image, std::optional<Number> number)
    : emit_(emit), image_(image) {
  const bool is_first = !number || !image.has_levels;
  for (uint32_t axis = 0; axis < image.type->axes(); ++axis) {
    const Number first = word_of(emit, image, emit.u32(axis));
    extents.push_back(is_first ? first : max(first >> *number, emit.u32(1)));
  }
  if (image.type->is_arrayed() || image.type->is_cube())
    extents.push_back(word_of(emit, image, emit.u32(kDepthWord)));
  if (!is_first) offset_ = word_of(emit, image, (*number & (limits::kTextureLevels - 1)) + kOffsetsWord);
}

Number Level::count(TexelEmitter& emit, const Image& image) {
  return image.has_levels ? word_of(emit, image, emit.u32(kLevelsWord)) : emit.u32(1);
}

Number Level::index_of(const Numbers& position) const {
  Number index = position.back();
  for (size_t axis = position.size() - 1; axis-- > 0;) index = index * extents[axis] + position[axis];
  return offset_ ? index + *offset_ : index;
}

Value* Level::pointer_to(Number index) const {
  Value* pointer = emit_.builder().access(image_.texels, Emitter::value(index));
  pointer->def->is_in_bounds = true;
  return pointer;
}

}  // namespace lanework::passes

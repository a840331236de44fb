// The operands of the operations on textures, and what a kernel is told about the textures that it is given.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "ir/builder.h"

namespace lanework::ir {

/// The operands of an operation that `is_on_texture`. Those that it lacks are null.
struct TextureCall {
  Op op = Op::TextureLoad;
  Value* texture = nullptr;
  Value* sampler = nullptr;
  Value* coordinates = nullptr;
  Value* layer = nullptr;
  Value* texel = nullptr;
  Value* channel = nullptr;
  Value* reference = nullptr;
  Value* level = nullptr;
  Value* ddx = nullptr;
  Value* ddy = nullptr;
  Value* offset = nullptr;

  /// Leaves `texture` null if the instruction has too few operands or too many.
  static TextureCall of(const Inst& inst);
  Values operands() const;
  /// Appends the instruction. `result` is null for a store.
  Value* emit(Builder& builder, const Type* result) const;

  const Texture& type() const;
};

/// The operands of a NoteTexel, which follows an access to the buffer of a texture.
struct TexelNote {
  enum Operand : uint8_t { kTexels, kAction, kCoordinates, kLevel, kIsInside, kValue };
  /// The constant kAction. The coordinates end in the layer, and an Update has no kValue.
  enum class Action : uint8_t { Load, Store, Update, Sample };

  static Action action_of(const Inst& note) { return static_cast<Action>(note.operands[kAction]->bits()); }
};

/// What a kernel reads to find a texel. The texture's buffer starts with the first level.
struct TextureDescriptor {
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t depth = 1;  ///< The slices of a 3D texture, or else the layers, each face of a cube counted.
  uint32_t levels = 1;
  std::array<uint32_t, limits::kTextureLevels> offsets{};  ///< Of each level, in texels.

  /// The width, height and depth of a level.
  std::array<uint32_t, 3> extents(uint32_t level, bool is_3d) const;
};

/// What a kernel's code depends on, of a texture, a typed buffer or a sampler that is bound.
struct Handle {
  const TexelFormat* format = nullptr;  ///< If null, the one that the binding's type suggests.
  bool has_levels = false;
  Sampler sampler;

  auto operator<=>(const Handle&) const = default;
};

/// One for each of `handle_variables`. It may be empty if all are as by default.
using Handles = std::vector<Handle>;

/// A whole kernel's typed buffers, textures and samplers.
std::vector<Variable*> handle_variables(const Module& module);

/// Returns text that two lists share exactly when they are equal.
std::string key_of(const Handles& handles);

}  // namespace lanework::ir

// The operands of the operations on textures, and what a kernel is told about the textures that it is given.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/builder.h"
#include "ir/texture_descriptor.h"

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

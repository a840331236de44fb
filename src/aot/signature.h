#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aot/embedded/description.h"
#include "ir/textures.h"
#include "lanework/lanework.h"

namespace lanework::aot {

/// A binding that the kernel uses.
struct Resource {
  const Binding* binding = nullptr;
  ir::Handle handle;  ///< A texture's has its format.
  Slot slot;

  bool is_texture() const { return slot.kind == Slot::Kind::Texture; }
};

/// What a kernel's C function takes, and how that fills the kernel's buffers.
struct Signature {
  /// Takes a whole kernel, before its textures are lowered. Throws a CompileError if it prints.
  Signature(const Module& module, const EntryPoint& entry, const ir::Module& kernel,
            const ir::Handles& handles);

  std::vector<Resource> arguments;  ///< In the order of group and number.
  std::vector<Resource> samplers;   ///< These are fixed in the code.
  std::vector<Slot> slots;
  std::vector<std::byte> globals;  ///< As they start.
  uint32_t log_words = 0;
};

}  // namespace lanework::aot

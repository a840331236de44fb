// The order of a kernel's slots, which the JIT and ahead-of-time objects both fill.
#pragma once

#include <vector>

#include "ir/module.h"

namespace lanework::runtime {

struct SlotUse {
  enum class Kind {
    Argument,    ///< A buffer or a texture's texels.
    Descriptor,  ///< Of the texture in the slot before.
    Global,
    Log,
    Sampler,  ///< These come last, since compiled code has no buffer for them.
  };

  Kind kind;
  const ir::Variable* variable;
};

/// Takes a whole kernel, and lists its buffers as they are once its textures are lowered.
std::vector<SlotUse> slots_of(const ir::Module& kernel);

}  // namespace lanework::runtime

// Which invocations can take a branch such as `if lane < stride`, as far as ranges tell.
#pragma once

#include <bitset>
#include <cstdint>

#include "ir/module.h"
#include "passes/cpu/shapes.h"

namespace lanework::passes {

using LaneSet = std::bitset<128>;

/// The lanes of a gang in which a condition may come out so.
LaneSet lanes_that_may(const Shapes& shapes, const ir::Value* condition, bool outcome, uint32_t lanes);

/// The invocations that an instruction can do anything in: those whose index is below both limits.
struct Reach {
  uint32_t fixed = 0;
  const ir::Value* limit = nullptr;  ///< Null if there is only the fixed one.
};

Reach reach_of(const ir::Module& module, const ir::Inst& inst);

}  // namespace lanework::passes

// Uses range analysis to find which invocations can take a branch such as `if lane < stride`.
#pragma once

#include <bitset>
#include <cstdint>

#include "ir/module.h"
#include "passes/cpu/shapes.h"

namespace lanework::passes {

using LaneSet = std::bitset<128>;

/// The lanes of a gang in which the condition may equal `outcome`.
LaneSet lanes_that_may(const Shapes& shapes, const ir::Value* condition, bool outcome, uint32_t lanes);

/// Bounds the invocations in which an instruction has any effect: their local index is below both `fixed` and
/// `limit`.
struct Reach {
  uint32_t fixed = 0;
  const ir::Value* limit = nullptr;  ///< A run-time bound, or null.
};

Reach reach_of(const ir::Module& module, const ir::Inst& inst);

}  // namespace lanework::passes

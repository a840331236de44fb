// Finds the accesses of a block that could become one, as far as the order of memory allows.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "passes/rewrite.h"

namespace lanework::passes {

/// An access whose index is `root + addend`.
struct Neighbour {
  ir::Inst* inst = nullptr;
  ir::Value* root = nullptr;
  int64_t addend = 0;
  size_t order = 0;  ///< In its block.

  ir::Value* index() const { return inst->operands[0]; }
  ir::Value* in_bounds() const { return inst->operands[1]; }

  /// What the index is compared with, if that is the whole bounds check, and else null.
  ir::Value* length() const {
    const ir::Inst* test = in_bounds()->made_by(ir::Op::Lt);
    return test && test->operands[0] == index() ? test->operands[1] : nullptr;
  }

  // Only of a Read or a Write. Its bytes are counted from where the root points.
  const ir::Type* type() const { return scalars_of(*inst)[0]->type; }
  int64_t scalar_size() const { return static_cast<int64_t>(type()->size); }
  int64_t begin() const { return addend * inst->place.scale + inst->place.displacement; }
  int64_t end() const { return begin() + std::ssize(scalars_of(*inst)) * scalar_size(); }
};

/// Reads that may all move up to the first of them, or writes that may all move down to the last. They have
/// one variable, scale and root, and stand lowest first.
using Neighbours = std::vector<Neighbour>;

/// Gives nothing for a Read or Write that is to be left alone, and else a number that neighbours must share.
using KindOfAccess = std::function<std::optional<uint32_t>(const Neighbour&)>;

std::vector<Neighbours> find_neighbours(const ir::Block& block, const KindOfAccess& kind_of);

/// Whether a write to either may change the other.
bool may_share_memory(const ir::Variable& a, const ir::Variable& b);
/// Whether equal indices of two accesses lead to the same element.
bool are_indexed_alike(const ir::Place& a, const ir::Place& b);

}  // namespace lanework::passes

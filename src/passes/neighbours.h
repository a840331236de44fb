// Finds the accesses in a block that could be merged without violating a memory dependence.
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
  size_t order = 0;  ///< Its position in its block.

  ir::Value* index() const { return inst->operands[0]; }
  ir::Value* in_bounds() const { return inst->operands[1]; }

  /// If the whole bounds check is `index < length`, returns the length; otherwise null.
  ir::Value* length() const {
    const ir::Inst* test = in_bounds()->made_by(ir::Op::Lt);
    return test && test->operands[0] == index() ? test->operands[1] : nullptr;
  }

  // The rest apply only to a Read or a Write. Byte offsets are relative to the address that `root` indexes.
  const ir::Type* type() const { return scalars_of(*inst)[0]->type; }
  int64_t scalar_size() const { return static_cast<int64_t>(type()->size); }
  int64_t begin() const { return addend * inst->place.scale + inst->place.displacement; }
  int64_t end() const { return begin() + std::ssize(scalars_of(*inst)) * scalar_size(); }
};

/// Reads that can all be hoisted to the first of them, or writes that can all be sunk to the last. They have
/// the same variable, scale and root, and are sorted by address.
using Neighbours = std::vector<Neighbour>;

/// Classifies a Read or Write. Only accesses of the same kind are grouped; nullopt excludes the access.
using KindOfAccess = std::function<std::optional<uint32_t>(const Neighbour&)>;

std::vector<Neighbours> find_neighbours(const ir::Block& block, const KindOfAccess& kind_of);

/// Whether two variables may alias, so that a write to one may change the other.
bool may_share_memory(const ir::Variable& a, const ir::Variable& b);
/// Whether equal indices into the two places address the same element.
bool are_indexed_alike(const ir::Place& a, const ir::Place& b);

}  // namespace lanework::passes

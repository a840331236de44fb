#pragma once

#include "ir/module.h"

namespace lanework::passes {

/// Whether an instruction gives the same results wherever it runs.
inline bool is_steady(const ir::Inst& inst) {
  return inst.is(ir::kPure) || (inst.op == ir::Op::Read && inst.place.variable->is_invariant());
}

/// Finds where barriers cut a kernel. *Shared* instructions run once for the workgroup: barriers, the
/// constructs that hold them, and what decides their control flow. Each stretch of other instructions between
/// them is a *region*, which runs once for each gang. It needs `make_barriers_uniform`.
class SharedCode {
 public:
  explicit SharedCode(const ir::Module& module);

  bool is_shared(const ir::Inst& inst) const { return insts_[&inst]; }
  /// Whether the workgroup has one copy of a value. A shared construct has values of both kinds.
  bool is_shared(const ir::Value* value) const { return value->is_constant() || values_[value]; }

 private:
  class Finder;

  ir::SideTable<ir::Inst, bool> insts_;
  ir::SideTable<ir::Value, bool> values_;
};

}  // namespace lanework::passes

#pragma once

#include "ir/module.h"

namespace lanework::passes {

/// Whether an instruction gives the same results wherever it runs.
inline bool is_steady(const ir::Inst& inst) {
  return inst.is(ir::kPure) || (inst.op == ir::Op::Read && inst.place.variable->is_invariant());
}

/// Loop fission at barriers: finds where they split the loop over a workgroup's gangs. *Shared* instructions
/// run once per workgroup: barriers, the constructs that contain them, and the values that control those
/// constructs. Each sequence of other instructions between them is a *region*, which runs once per gang.
/// `make_barriers_uniform` must have run.
class SharedCode {
 public:
  explicit SharedCode(const ir::Module& module);

  bool is_shared(const ir::Inst& inst) const { return insts_[&inst]; }
  /// Whether a value has one copy for the whole workgroup. A shared construct may also have per-invocation
  /// results and parameters.
  bool is_shared(const ir::Value* value) const { return value->is_constant() || values_[value]; }

 private:
  class Finder;

  ir::SideTable<ir::Inst, bool> insts_;
  ir::SideTable<ir::Value, bool> values_;
};

}  // namespace lanework::passes

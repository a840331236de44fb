// Which accesses of a kernel may happen in parallel.
#pragma once

#include <map>

#include "check/scene.h"

namespace lanework::check {

/// Divides an inlined kernel into *phases*: two accesses to workgroup memory can race only if they are in the
/// same one. This holds while every barrier is reached by the whole workgroup.
class Phases {
 public:
  explicit Phases(const ir::Module& module);

  /// Whether the variable may be used in this way while `access` runs, by that or another instruction.
  bool may_overlap(const ir::Inst& access, Use use) const;

 private:
  using Phase = uint32_t;

  Phase begin();
  Phase representative(Phase phase) const;
  void unite(Phase a, Phase b);
  void visit(const ir::Block& block, Phase phase);
  std::pair<const ir::Variable*, Phase> key_of(const ir::Inst& access) const;

  std::vector<Phase> parents_;             ///< A forest of disjoint sets.
  ir::SideTable<ir::Inst, Phase> phases_;  ///< Of an access, or at the start of a construct.
  ir::SideTable<ir::Inst, Phase> ends_;    ///< After a construct.
  std::map<std::pair<const ir::Variable*, Phase>, uint32_t> uses_;  ///< A bit for each Use.
};

/// The buffer or workgroup variable of an access in an inlined kernel, or else null.
const ir::Variable* shared_variable_of(const ir::Inst& inst);

/// Like `use_of`, but every atomic counts as a write.
Use coarse_use_of(const ir::Inst& access);

}  // namespace lanework::check

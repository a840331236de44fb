#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// Finds what each value of a lowered function depends on, through data, control flow and the kernel's own
/// variables.
class Dependence {
 public:
  /// A set of things that differ, one a bit. The caller decides what they are.
  using Causes = uint8_t;
  static constexpr Causes kAllCauses = 0xFF;

  /// `own_causes` gives those that an instruction has whatever its operands are.
  Dependence(const ir::Module& module, std::function<Causes(const ir::Inst&)> own_causes);

  /// Has a cause wherever the invocations of a workgroup may differ.
  static Dependence on_lane(const ir::Module& module);

  Causes of(const ir::Value* value) const { return unsettled_ | values_[value]; }
  /// Of the contents of a workgroup or function variable.
  Causes of(const ir::Variable* variable) const { return unsettled_ | variables_[variable]; }
  /// Of what an instruction gives or does. For a construct, of the way that control takes through it.
  Causes of(const ir::Inst* inst) const { return unsettled_ | insts_[inst]; }

 private:
  void visit(const ir::Block& block, Causes control);
  void visit_construct(const ir::Inst& construct, Causes control);
  void visit_exit(const ir::Inst& exit);
  void visit_operation(const ir::Inst& inst, Causes control);
  void flow(const ir::Values& from, const ir::Values& to);
  void add(Causes& causes, Causes more);

  std::function<Causes(const ir::Inst&)> own_causes_;
  ir::SideTable<ir::Value, Causes> values_;
  ir::SideTable<ir::Variable, Causes> variables_;
  ir::SideTable<ir::Inst, Causes> insts_;
  std::vector<const ir::Inst*> open_;
  bool changed_ = true;
  Causes unsettled_ = 0;  ///< All, if the analysis gave up.
};

}  // namespace lanework::passes

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// A forward taint analysis of a lowered function. It finds what each value depends on through data flow,
/// control flow and non-buffer variables. Divergence analysis is one instance.
class Dependence {
 public:
  /// A bit set of taint sources. The caller defines what each bit means.
  using Causes = uint8_t;
  static constexpr Causes kAllCauses = 0xFF;

  /// `own_causes` returns the sources that an instruction introduces itself, regardless of its operands.
  Dependence(const ir::Module& module, std::function<Causes(const ir::Inst&)> own_causes);

  /// Divergence analysis: a value has a cause if it may differ between the invocations of a workgroup.
  static Dependence on_lane(const ir::Module& module);

  Causes of(const ir::Value* value) const { return unsettled_ | values_[value]; }
  /// What the contents of a workgroup or function variable depend on.
  Causes of(const ir::Variable* variable) const { return unsettled_ | variables_[variable]; }
  /// What an instruction's results or effects depend on. For a construct, what its control flow depends on.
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
  Causes unsettled_ = 0;  ///< kAllCauses if the analysis gave up before its fixed point.
};

}  // namespace lanework::passes

#pragma once

#include <vector>

#include "ir/module.h"

namespace lanework::interp {

/// Finds each value's last use within its own block. A use in a nested block counts as a use by the enclosing
/// construct.
class LastUses {
 public:
  explicit LastUses(const ir::Module& module) {
    for (const ir::Function* function : module.functions) visit(function->body);
  }

  const ir::Inst* of(const ir::Value* result) const { return last_[result]; }

 private:
  void visit(const ir::Block& block) {
    for (const ir::Inst* inst : block.insts) {
      enclosing_.push_back(inst);
      for (const ir::Value* operand : inst->operands) {
        if (operand->kind == ir::Value::Kind::Result) last_[operand] = enclosing_[depth_[operand]];
      }
      for (const ir::Block& inner : inst->blocks) visit(inner);
      enclosing_.pop_back();
      for (const ir::Value* result : inst->results) {
        depth_[result] = enclosing_.size();
        last_[result] = inst;
      }
    }
  }

  std::vector<const ir::Inst*> enclosing_;
  ir::SideTable<ir::Value, size_t> depth_;
  ir::SideTable<ir::Value, const ir::Inst*> last_;
};

}  // namespace lanework::interp

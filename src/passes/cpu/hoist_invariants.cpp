// Loop-invariant code motion.
#include <algorithm>

#include "passes/cpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

class Hoister {
 public:
  explicit Hoister(Module& module) : module_(module) {}

  void visit(Block& block) {
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      const bool is_loop = inst.op == Op::Loop;
      if (is_loop) before_loops_.push_back(&block);
      for (Block& inner : inst.blocks) {
        for (const Value* parameter : inner.parameters) depths_[parameter] = before_loops_.size();
        visit(inner);
      }
      if (is_loop) before_loops_.pop_back();

      const size_t depth = depth_for(inst);
      for (const Value* result : inst.results) depths_[result] = depth;
      (depth < before_loops_.size() ? *before_loops_[depth] : builder.block()).insts.push_back(&inst);
    });
  }

 private:
  /// The loop depth to hoist an instruction to. Floats are left to LLVM, which knows the register pressure
  /// better.
  size_t depth_for(const Inst& inst) const {
    if (!inst.is(kPure) || is_float(inst.result()->scalar())) return before_loops_.size();
    size_t depth = 0;
    for (const Value* operand : inst.operands) depth = std::max(depth, depths_[operand]);
    return depth;
  }

  Module& module_;
  /// For each enclosing loop, its parent block. The loop has not been put back yet, so an instruction that is
  /// appended there lands just before it.
  std::vector<Block*> before_loops_;
  SideTable<Value, size_t> depths_;
};

}  // namespace

void hoist_invariants(Module& module) { Hoister(module).visit(module.entry().body); }

}  // namespace lanework::passes

// If-conversion of small divergent branches that read buffers. The branch condition is folded into each
// access's bounds check, which serves as its predicate.
#include <algorithm>
#include <span>

#include "passes/dependence.h"
#include "passes/gpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// The most that if-conversion may cost a warp that would have skipped the branch, in simple instructions.
constexpr uint32_t kMostCost = 72;

uint32_t cost_of(const Inst& inst) {
  if (inst.op == Op::Read || inst.op == Op::Write) return 2;
  if (inst.op == Op::Bitcast || inst.op == Op::ArrayLength) return 0;
  if (!inst.is(kPure)) return kMostCost + 1;
  return inst.is(kInexact) || inst.op == Op::Div || inst.op == Op::Rem || inst.op == Op::Sqrt ? 20 : 1;
}

std::span<Inst* const> before_terminator(const Block& block) {
  return std::span(block.insts).first(block.insts.size() - 1);
}

/// Whether the value is the result, possibly converted, of a read in the block. If so, it is zero when the
/// read's predicate is false.
bool is_read_in(const Block& block, const Value* value) {
  if (value->made_by(Op::Convert)) value = value->def->operands[0];
  return value->made_by(Op::Read) && std::ranges::count(block.insts, value->def) != 0;
}

class Predicator {
 public:
  explicit Predicator(Module& module) : module_(module), lanes_(Dependence::on_lane(module)) {}

  bool run() {
    visit(module_.entry().body, /*ends_kernel=*/true);
    return changed_;
  }

 private:
  /// Does not convert a branch that contains all the rest of the kernel, since its reads have nothing to
  /// overlap with.
  void visit(Block& block, bool ends_kernel) {
    const Inst* last = ends_kernel && block.insts.size() > 1 ? before_terminator(block).back() : nullptr;
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      const bool varies = lanes_.of(&inst) != 0;
      values_.apply(inst.operands);
      for (Block& inner : inst.blocks) visit(inner, &inst == last && inst.op != Op::Loop);
      if (inst.op == Op::If && varies && &inst != last && is_worth_it(inst)) return flatten(inst, builder);
      keep(inst, builder);
    });
  }

  static bool is_worth_it(const Inst& branch) {
    // An equality test, such as `lane == 0`, usually lets most warps skip the branch.
    if (branch.operands[0]->made_by(Op::Eq)) return false;
    uint32_t cost = 0;
    bool reads_buffer = false;
    for (const Block& side : branch.blocks) {
      if (side.terminator()->target != &branch) return false;
      for (const Inst* inst : before_terminator(side)) {
        if ((cost += cost_of(*inst)) > kMostCost) return false;
        reads_buffer |= inst->op == Op::Read && inst->place.variable->is_buffer();
      }
    }
    return reads_buffer;
  }

  void flatten(const Inst& branch, Builder& builder) {
    Value* condition = branch.operands[0];
    const std::array is_taken{condition, builder.emit(Op::Not, condition->type, {condition})};
    for (const size_t side : {0, 1}) {
      for (Inst* inst : before_terminator(branch.blocks[side])) {
        if (!inst->is(kPure)) inst->operands[1] = builder.binary(Op::And, is_taken[side], inst->operands[1]);
        keep(*inst, builder);
      }
    }
    for (size_t i = 0; i < branch.results.size(); ++i) {
      Value* if_true = branch.blocks[0].terminator()->operands[i];
      Value* if_false = branch.blocks[1].terminator()->operands[i];
      const bool is_zero_anyway = is_constant(if_false, 0) && is_read_in(branch.blocks[0], if_true);
      Value* chosen = is_zero_anyway ? if_true : builder.select(if_false, if_true, condition);
      chosen->name = branch.results[i]->name;
      values_.set(branch.results[i], chosen);
    }
    changed_ = true;
  }

  Module& module_;
  const Dependence lanes_;
  Substitution values_;
  bool changed_ = false;
};

}  // namespace

bool predicate_accesses(Module& module) { return Predicator(module).run(); }

}  // namespace lanework::passes

// Control-flow simplification: if-converts small branches to selects, and restructures early exits.
#include <algorithm>

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// Running both sides of a branch costs less than the branch, up to about this many simple instructions.
constexpr uint32_t kMostSpeculated = 12;

/// The cost of executing an instruction speculatively. It exceeds kMostSpeculated if that is not allowed.
uint32_t speculation_cost(const Inst& inst) {
  if (!inst.is(kPure) || inst.is(kInexact)) return kMostSpeculated + 1;
  return inst.op == Op::Div || inst.op == Op::Rem || inst.op == Op::Sqrt ? 6 : 1;
}

/// Visits inner constructs first, so any instruction that it moves has already been visited.
class Tidier {
 public:
  explicit Tidier(Module& module) : module_(module) {}

  bool run() {
    tidy(module_.entry().body);
    return changed_;
  }

 private:
  void tidy(Block& block) {
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      if (builder.terminated()) return;
      values_.apply(inst.operands);
      if (inst.op == Op::Exit) ++exits_[inst.target];
      if (inst.op == Op::If) return visit_if(inst, builder);
      for (Block& inner : inst.blocks) tidy(inner);
      if (inst.op == Op::Scope && becomes_if(inst, builder)) return;
      keep(inst, builder);
    });
  }

  void visit_if(Inst& inst, Builder& builder) {
    std::array<uint32_t, 2> exits{};
    for (const size_t side : {0, 1}) {
      const uint32_t before = exits_[&inst];
      tidy(inst.blocks[side]);
      exits[side] = exits_[&inst] - before;
    }
    if (becomes_select(inst, builder)) return;
    keep(inst, builder);
    for (const size_t side : {1, 0}) {
      const uint32_t at_end = inst.blocks[side].terminator()->target == &inst ? 1 : 0;
      if (exits[1 - side] == 0 && exits[side] == at_end)
        return move_branch_out(inst, inst.blocks[side], builder);
    }
  }

  static void move(std::span<Inst* const> insts, Block& to) {
    to.insts.insert(to.insts.end(), insts.begin(), insts.end());
  }
  static std::span<Inst* const> before_terminator(const Block& block) {
    return std::span(block.insts).first(block.insts.size() - 1);
  }

  /// Rewrites `if c { ...; exit elsewhere } else { rest }` to `if c { ...; exit elsewhere }; rest`.
  void move_branch_out(Inst& inst, Block& branch, Builder& builder) {
    const Inst* end = branch.terminator();
    const bool goes_on = end->target == &inst;
    if (goes_on && branch.insts.size() == 1 && inst.results.empty()) return;
    move(goes_on ? before_terminator(branch) : branch.insts, builder.block());
    for (size_t i = 0; goes_on && i < inst.results.size(); ++i)
      values_.set(inst.results[i], end->operands[i]);
    inst.results.clear();
    branch.insts.clear();
    builder.in(branch).exit(&inst);
    exits_[&inst] = 1;
    changed_ = true;
  }

  bool becomes_select(const Inst& inst, Builder& builder) {
    uint32_t cost = 0;
    for (const Block& branch : inst.blocks) {
      if (branch.terminator()->target != &inst) return false;
      for (const Inst* inner : before_terminator(branch)) cost += speculation_cost(*inner);
    }
    if (cost > kMostSpeculated) return false;
    for (const Block& branch : inst.blocks) move(before_terminator(branch), builder.block());
    for (size_t i = 0; i < inst.results.size(); ++i) {
      Value* chosen = builder.select(inst.blocks[1].terminator()->operands[i],
                                     inst.blocks[0].terminator()->operands[i], inst.operands[0]);
      chosen->name = inst.results[i]->name;
      values_.set(inst.results[i], chosen);
    }
    return changed_ = true;
  }

  /// Rewrites `scope { first; if c { ...; exit scope }; rest; exit scope }`, which is what an inlined
  /// function with one early return looks like, to `first; if c { ... } else { rest }`.
  bool becomes_if(Inst& scope, Builder& builder) {
    Block& body = scope.blocks[0];
    if (exits_[&scope] != 2 || body.terminator()->target != &scope) return false;
    for (size_t i = 0; i < body.insts.size(); ++i) {
      Inst& test = *body.insts[i];
      if (test.op != Op::If || !test.results.empty() || exits_[&test] != 1) continue;
      for (const size_t side : {0, 1}) {
        if (test.blocks[side].terminator()->target != &scope ||
            test.blocks[1 - side].insts.front()->target != &test)
          continue;
        move(std::span(body.insts).first(i), builder.block());
        test.blocks[1 - side].insts.assign(body.insts.begin() + i + 1, body.insts.end());
        // The scope itself becomes the If, so its exits keep their target.
        scope.op = Op::If;
        scope.origin = test.origin;
        scope.operands = test.operands;
        scope.blocks = std::move(test.blocks);
        if (!becomes_select(scope, builder)) keep(scope, builder);
        return changed_ = true;
      }
    }
    return false;
  }

  Module& module_;
  Substitution values_;
  SideTable<Inst, uint32_t> exits_;
  bool changed_ = false;
};

}  // namespace

bool tidy_control_flow(Module& module) { return Tidier(module).run(); }

}  // namespace lanework::passes

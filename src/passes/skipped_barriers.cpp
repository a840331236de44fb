#include "passes/skipped_barriers.h"

#include <algorithm>

#include "passes/dependence.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kNowhere = UINT32_MAX;

/// Describes the invocations that may be inactive at a program point.
struct Missing {
  /// The depth of the outermost construct at whose end some are waiting to reconverge.
  uint32_t wait_at = kNowhere;
  bool have_returned = false;

  bool operator==(const Missing&) const = default;
};

class Search {
 public:
  explicit Search(const Module& module) : dependence_(Dependence::on_lane(module)) {
    visit(module.entry().body, 0, {});
  }

  Skipping found() const { return found_; }

 private:
  Missing visit(const Block& block, uint32_t depth, Missing missing) {
    for (size_t i = 0; i < block.insts.size(); ++i) {
      const Inst& inst = *block.insts[i];
      const bool some_wait = missing.wait_at != kNowhere;
      if (inst.is(kBarrier) && (some_wait || missing.have_returned)) {
        found_ = std::max(found_, some_wait ? Skipping::Anyhow : Skipping::ByReturning);
      } else if (inst.op == Op::Exit && some_wait) {
        missing.wait_at = std::min(missing.wait_at, depths_[inst.target]);
      } else if (inst.is(kConstruct)) {
        is_last_[&inst] = ends_kernel(*block.insts[i + 1]);
        missing = visit(inst, depth + 1, missing);
      }
    }
    return missing;
  }

  Missing visit(const Inst& construct, uint32_t depth, Missing missing) {
    depths_[&construct] = depth;
    if (construct.op == Op::If && dependence_.of(construct.operands[0]) != 0) {
      const auto returns = [&](const Block& side) { return ends_kernel(*side.insts.front()); };
      if (std::ranges::any_of(construct.blocks, returns)) {
        missing.have_returned = true;
      } else {
        missing.wait_at = std::min(missing.wait_at, depth);
      }
    }
    Missing after = missing;
    for (const Block& block : construct.blocks) {
      Missing end = visit(block, depth, missing);
      // Invocations that exit a loop are inactive in its next iteration, so iterate to a fixed point.
      for (Missing start = missing; construct.op == Op::Loop && end != start;)
        end = visit(block, depth, start = end);
      after = {std::min(after.wait_at, end.wait_at), after.have_returned || end.have_returned};
    }
    if (after.wait_at == depth) after.wait_at = kNowhere;
    return after;
  }

  bool ends_kernel(const Inst& inst) const {
    return inst.op == Op::Return || (inst.op == Op::Exit && is_last_[inst.target]);
  }

  const Dependence dependence_;
  SideTable<Inst, uint32_t> depths_;
  SideTable<Inst, bool> is_last_;  ///< Constructs whose end is also the end of the kernel.
  Skipping found_ = Skipping::Never;
};

}  // namespace

Skipping how_barriers_are_skipped(const Module& module) {
  const bool may_skip = module.barriers == Barriers::MayDiverge && uses(module, kBarrier);
  return may_skip ? Search(module).found() : Skipping::Never;
}

}  // namespace lanework::passes

// Full unrolling of loops whose trip count has a small compile-time bound.
#include <algorithm>
#include <optional>
#include <unordered_set>

#include "base/limits.h"
#include "passes/passes.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kMostTrips = 64;
constexpr uint32_t kFreeGrowth = 16;  // instructions
// Limits on the unrolled size, in instructions, for: any loop; a loop that contains a barrier or reads a
// constant table (whose strides or entries then fold); and a loop that prevents a function variable's
// promotion.
constexpr uint32_t kPlainBudget = 192;
constexpr uint32_t kBarrierBudget = 512;
constexpr uint32_t kPromotingBudget = 4096;
// Unless `is_memory_quick`, a loop with more loop-carried values than this gets the largest budget, since it
// has no registers to spare for a counter or for loading one iteration ahead.
constexpr uint32_t kRegisterTile = 48;
constexpr uint32_t kInstructionsPerRareAccess = 32;  // instructions per access
constexpr uint64_t kLargestPromoted = 1024;          // bytes

/// A bound on the trip count: the loop exits, at the latest, after `trips` full iterations and the first
/// `tail` instructions of the next.
struct Bound {
  uint32_t trips = 0;
  size_t tail = 0;
};

class Unroller {
 public:
  Unroller(Module& module, Unrolling policy)
      : module_(module),
        policy_(policy),
        ranges_(module),
        cloner_(module),
        size_(size_of(module.entry().body)) {}

  bool run() { return visit(module_.entry().body); }

 private:
  // If an inner loop was unrolled, the outer one waits for the next round, when its simplified size is known.
  bool visit(Block& block) {
    bool changed = false;
    for (Inst* inst : block.insts) {
      bool changed_inside = false;
      for (Block& inner : inst->blocks) changed_inside |= visit(inner);
      if (!inst->is(kConstruct)) ranges_.define(*inst);
      changed |= changed_inside || (inst->op == Op::Loop && try_to_unroll(*inst));
    }
    return changed;
  }

  bool try_to_unroll(Inst& loop) {
    const Block& body = loop.blocks[0];
    if (body.terminator()->op != Op::Repeat || loop.unrolling == ir::Unrolling::Disabled) return false;
    const std::optional<Bound> bound = find_bound(loop);
    if (!bound) return false;
    const uint64_t before = size_of(body);
    const uint64_t tail =
        size_of({.insts = {body.insts.begin(), body.insts.begin() + static_cast<ptrdiff_t>(bound->tail)}});
    const uint64_t after = bound->trips * before + tail;
    const bool hardly_grows = after <= before + kFreeGrowth;
    if (!hardly_grows &&
        (after > std::max(budget(loop), policy_.least_budget) || size_ + after > limits::kInstructions / 16))
      return false;
    size_ += after - before;
    unroll(loop, *bound);
    return true;
  }

  /// Bounds the trip count by interpreting the top level of the body on ranges. Unlike constants, ranges also
  /// bound `for (i = lane; i < 256; i += 64)`.
  std::optional<Bound> find_bound(const Inst& loop) {
    const Block& body = loop.blocks[0];
    const std::vector<ExitTest> tests = exit_tests(loop);
    const Values* incoming = &loop.operands;
    for (uint32_t trips = 0; trips <= kMostTrips; ++trips) {
      std::vector<ValueRange> parameters;
      for (const Value* value : *incoming) parameters.push_back(ranges_.of(value));
      for (size_t i = 0; i < parameters.size(); ++i) ranges_.set(body.parameters[i], parameters[i]);
      auto test = tests.begin();
      for (size_t i = 0; i < body.insts.size(); ++i) {
        const Inst& inst = *body.insts[i];
        if (!inst.is(kConstruct)) ranges_.define(inst);
        if (test == tests.end() || test->branch != &inst) continue;
        const ValueRange condition = ranges_.of(inst.operands[0]);
        if (condition.is_constant() && (condition.low != 0) != test->goes_on) return Bound{trips, i + 1};
        ++test;
      }
      incoming = &body.terminator()->operands;
    }
    return std::nullopt;
  }

  uint32_t budget(const Inst& loop) const {
    std::unordered_set<const Value*> dependent(loop.blocks[0].parameters.begin(),
                                               loop.blocks[0].parameters.end());
    const auto depends = [&](const Value* value) { return dependent.contains(value); };
    const bool is_register_tile = !policy_.is_memory_quick && loop.operands.size() > kRegisterTile;
    uint32_t budget = is_register_tile ? kPromotingBudget : kPlainBudget;
    uint32_t promotable = 0;
    walk(loop.blocks[0], [&](const Inst& inst) {
      const Variable* variable = inst.place.variable;
      if (inst.is(kPrimitive) && std::ranges::any_of(inst.operands, depends)) dependent.insert(inst.result());
      const bool reads_table = variable && variable->space == Space::Constant && depends(inst.operands[0]);
      if (inst.is(kBarrier) || reads_table) budget = std::max(budget, kBarrierBudget);
      if (variable && variable->space == Space::Function && variable->type->size <= kLargestPromoted &&
          !inst.operands.empty() && depends(inst.operands[0])) {
        ++promotable;
      }
    });
    const bool is_seldom =
        policy_.is_memory_quick && size_of(loop.blocks[0]) > kInstructionsPerRareAccess * promotable;
    return promotable == 0 || is_seldom ? budget : kPromotingBudget;
  }

  /// The loop turns into a scope in place, so its exits keep their target.
  void unroll(Inst& loop, Bound bound) {
    const Block body = std::exchange(loop.blocks[0], {});
    Values incoming = std::exchange(loop.operands, {});
    loop.op = Op::Scope;
    for (uint32_t trip = 0; trip <= bound.trips; ++trip) {
      for (size_t i = 0; i < incoming.size(); ++i) cloner_.values.set(body.parameters[i], incoming[i]);
      const size_t count = trip < bound.trips ? body.insts.size() - 1 : bound.tail;
      for (size_t i = 0; i < count; ++i) cloner_.copy(*body.insts[i], loop.blocks[0]);
      incoming = body.terminator()->operands;
      cloner_.values.apply(incoming);
    }
    // Control never gets here.
    Builder builder(module_, loop.blocks[0]);
    builder.origin = loop.origin;
    Values zeros;
    for (const Value* result : loop.results) zeros.push_back(builder.zero(result->type));
    builder.exit(&loop, std::move(zeros));
  }

  Module& module_;
  Unrolling policy_;
  RangeAnalysis ranges_;
  Cloner cloner_;
  uint64_t size_;
};

}  // namespace

bool unroll_loops(Module& module, Unrolling policy) { return Unroller(module, policy).run(); }

}  // namespace lanework::passes

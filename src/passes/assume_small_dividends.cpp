#include <algorithm>

#include "passes/intervals.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "passes/shapes.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepest = 12;
/// A larger factor is the mark of a hash, which wraps round on purpose.
constexpr int32_t kLargestFactor = 1 << 16;

bool is_linear(const Inst& inst) {
  return inst.op == Op::Add || inst.op == Op::Sub || inst.op == Op::Mul || inst.op == Op::Bitcast;
}

class Dividends {
 public:
  explicit Dividends(const Module& module) : shapes_(Shapes::of_workgroup(module)) {
    survey(module.entry().body);
  }

  /// Whether this divides by a constant on the way to an index, in every invocation of the workgroup.
  bool is_wanted(const Inst& inst) const {
    return is_in_index_[&inst] && is_converged_[&inst] && (inst.op == Op::Div || inst.op == Op::Shr) &&
           inst.operands[1]->is_constant() && !is_hash_[inst.operands[0]];
  }

 private:
  void survey(const Block& block) {
    for (const Inst* inst : block.insts) {
      is_converged_[inst] = true;
      if (is_linear(*inst)) {
        is_hash_[inst->result()] = std::ranges::any_of(inst->operands, [&](const Value* operand) {
          return operand->is_constant()
                     ? std::abs(int64_t{static_cast<int32_t>(operand->bits())}) > kLargestFactor
                     : is_hash_[operand];
        });
      }
      if (inst->place.variable && inst->operands.size() > 1) mark(inst->operands[0], 0);
      if (!inst->is(kConstruct) || shapes_.diverges(*inst)) continue;
      for (const Block& inner : inst->blocks) survey(inner);
    }
  }

  void mark(const Value* value, uint32_t depth) {
    if (shapes_.is_uniform(value) || value->kind != Value::Kind::Result || depth == kDeepest) return;
    const Inst& def = *value->def;
    if (std::exchange(is_in_index_[&def], true) ||
        !(is_linear(def) || def.op == Op::Div || def.op == Op::Shr))
      return;
    for (const Value* operand : def.operands) mark(operand, depth + 1);
  }

  Shapes shapes_;
  SideTable<Inst, bool> is_converged_;
  SideTable<Inst, bool> is_in_index_;
  SideTable<Value, bool> is_hash_;
};

}  // namespace

void assume_small_dividends(Module& module, Precondition& precondition) {
  const Dividends dividends(module);
  Intervals intervals(module, precondition);
  SideTable<Inst, bool> is_assumed;
  intervals.walk(module.entry().body, [&](const Inst& inst) {
    if (!dividends.is_wanted(inst) || precondition.is_full()) return;
    const Interval dividend = intervals.of(inst.operands[0]);
    const bool is_sure = dividend.low.least() >= 0 && dividend.high.most() <= kLargestSmall;
    if (is_sure || !dividend.is_tight() || dividend.low.most() < 0) return;
    precondition.require(dividend.low.like(0), dividend.low);
    precondition.require(dividend.high, dividend.high.like(kLargestSmall));
    is_assumed[&inst] = true;
  });
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    if (is_assumed[&inst])
      inst.operands[0] = builder.emit(Op::Small, inst.operands[0]->type, {inst.operands[0]});
    keep(inst, builder);
  });
}

}  // namespace lanework::passes

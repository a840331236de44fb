#include <algorithm>

#include "passes/affine.h"
#include "passes/cpu/intervals.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/rewrite.h"
#include "passes/strides.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepest = 12;
/// A larger constant suggests a hash, which wraps on purpose.
constexpr int32_t kLargestFactor = 1 << 16;

class Dividends {
 public:
  Dividends(const Module& module, const Shapes& shapes) : shapes_(shapes) {
    walk(module.entry().body, [&](const Inst& inst) { survey(inst); });
  }

  /// Whether this is a division or right shift by a constant that feeds an index, and not part of a hash.
  bool is_wanted(const Inst& inst) const {
    return is_in_index_[&inst] && (inst.op == Op::Div || inst.op == Op::Shr) &&
           inst.operands[1]->is_constant() && !is_hash_[inst.operands[0]];
  }

 private:
  void survey(const Inst& inst) {
    if (!inst.results.empty() && is_affine_operation(inst.result())) {
      is_hash_[inst.result()] = std::ranges::any_of(inst.operands, [&](const Value* operand) {
        if (!operand->is_constant()) return is_hash_[operand];
        return std::abs(int64_t{static_cast<int32_t>(operand->bits())}) > kLargestFactor;
      });
    }
    if (is_access(inst)) mark(inst.operands[0], 0);
  }

  void mark(const Value* value, uint32_t depth) {
    if (shapes_.is_uniform(value) || value->kind != Value::Kind::Result || depth == kDeepest) return;
    const Inst& def = *value->def;
    if (std::exchange(is_in_index_[&def], true) ||
        !(is_affine_operation(value) || def.op == Op::Div || def.op == Op::Shr))
      return;
    for (const Value* operand : def.operands) mark(operand, depth + 1);
  }

  const Shapes& shapes_;
  SideTable<Inst, bool> is_in_index_;
  SideTable<Value, bool> is_hash_;
};

SideTable<Inst, bool> find_masked(const Block& body, const Shapes& shapes) {
  SideTable<Inst, bool> is_masked;
  walk(body, [&](const Inst& construct) {
    const bool masks = is_masked[&construct] || (construct.is(kConstruct) && shapes.diverges(construct));
    for (const Block& inner : construct.blocks) {
      for (const Inst* inst : inner.insts) is_masked[inst] = masks;
    }
  });
  return is_masked;
}

/// Adds `0 <= dividend <= kLargestAssumed` to the precondition, unless that is already known or is likely to
/// fail. Returns whether it did.
bool require_small(const Interval& dividend, Precondition& precondition) {
  const bool is_sure = dividend.low.least() >= 0 && dividend.high.most() <= kLargestAssumed;
  if (is_sure || !dividend.is_tight() || dividend.low.most() < 0) return false;
  precondition.require(dividend.low.like(0), dividend.low);
  precondition.require(dividend.high, dividend.high.like(kLargestAssumed));
  return true;
}

/// Whether each workgroup reads its own rows, so that only the last one can run past the end of the buffer.
bool reads_own_rows(const Inst& inst, Strides& strides) {
  if (inst.op != Op::Read || !inst.place.variable->is_buffer() || !is_constant(inst.operands[1], 1))
    return false;
  const std::optional<Stride> stride = strides.across(inst.operands[0]);
  return stride && std::abs(stride->constant) >= 1 && !stride->is_known();
}

bool require_inside(const Inst& read, const Interval& index, Precondition& precondition) {
  if (!index.is_tight() || index.low.most() < 0) return false;
  const Place& place = read.place;
  const Quantity size = precondition.size_of(place.variable->slot);
  const auto bytes = static_cast<int64_t>(read.results.size() * read.result()->type->size);
  precondition.require(index.low.like(0), index.low);
  precondition.require(index.high, index.high.like(INT32_MAX));
  precondition.require(min(max(index.high, 0), INT32_MAX) * std::min<int64_t>(place.scale, INT32_MAX) +
                           (place.displacement + bytes),
                       size);
  return place.scale <= INT32_MAX;
}

}  // namespace

void speculate_on_patterns(Module& module, Precondition& precondition) {
  const Shapes shapes = Shapes::of_workgroup(module);
  const Dividends dividends(module, shapes);
  Strides strides = strides_of(shapes);
  Intervals intervals(module, precondition, &shapes);
  const SideTable<Inst, bool> is_masked = find_masked(module.entry().body, shapes);
  SideTable<Inst, bool> is_small;
  SideTable<Inst, bool> is_safe;
  intervals.walk(module.entry().body, [&](const Inst& inst) {
    if (precondition.is_full()) return;
    if (dividends.is_wanted(inst))
      is_small[&inst] = require_small(intervals.of(inst.operands[0]), precondition);
    if (is_masked[&inst] && reads_own_rows(inst, strides))
      is_safe[&inst] = require_inside(inst, intervals.of(inst.operands[0]), precondition);
  });
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    inst.is_safe_when_masked = is_safe[&inst];
    if (is_small[&inst])
      inst.operands[0] = builder.emit(Op::AssumeRange, inst.operands[0]->type, {inst.operands[0]});
    keep(inst, builder);
  });
}

}  // namespace lanework::passes

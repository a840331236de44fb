#include <algorithm>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/emitter.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

class Forwarder {
 public:
  Forwarder(Module& module, uint32_t subgroup_size)
      : module_(module),
        shapes_(Shapes::of_workgroup(module)),
        ranges_(module),
        subgroup_size_(subgroup_size) {}

  bool run() {
    visit(module_.entry().body, /*is_converged=*/true);
    return changed_;
  }

 private:
  void visit(Block& block, bool is_converged) {
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      values_.apply(inst.operands);
      ranges_.visit(inst);
      // A loop's later writes come before its next iteration.
      if (inst.op == Op::Loop) walk(inst.blocks[0], [&](const Inst& inner) { note_effects(inner); });
      for (Block& inner : inst.blocks) visit(inner, is_converged && !shapes_.diverges(inst));
      note_effects(inst);
      if (inst.op == Op::Read) times_[&inst] = clock_;
      if (!is_converged || !can_forward(inst)) return keep(inst, builder);
      values_.set(inst.result(), read_again(inst, builder));
      changed_ = true;
    });
  }

  void note_effects(const Inst& inst) {
    const bool writes_shared =
        inst.is(kEffect) && inst.place.variable && inst.place.variable->space != Space::Function;
    if (writes_shared || inst.is(kBarrier) || inst.is(kFence)) ++clock_;
  }

  bool can_forward(const Inst& inst) const {
    const Inst* read = inst.op == Op::SubgroupShuffle ? inst.operands[0]->made_by(Op::Read) : nullptr;
    if (!read || read->place.variable->space == Space::Function) return false;
    const Variable& variable = *read->place.variable;
    return (variable.is_invariant() || (variable.space == Space::Workgroup && times_[read] == clock_)) &&
           shapes_.is_uniform(inst.operands[1]) &&
           ranges_.of(inst.operands[1]).is_within(0, subgroup_size_ - 1);
  }

  Value* read_again(const Inst& shuffle, Builder& builder) {
    const Inst& read = *shuffle.operands[0]->def;
    Value* lane = shuffle.operands[1];
    Inst* again = builder.append(
        Op::Read, {in_lane(read.operands[0], lane, builder), in_lane(read.operands[1], lane, builder)});
    const auto component = std::ranges::find(read.results, shuffle.operands[0]) - read.results.begin();
    again->place = read.place;
    again->place.displacement += component * static_cast<int64_t>(read.result()->type->size);
    return module_.add_result(again, shuffle.result()->type);
  }

  /// Computes again what another lane has computed, as far as it follows from the lane's index.
  Value* in_lane(Value* value, Value* lane, Builder& builder, uint32_t depth = 0) {
    constexpr uint32_t kDeepest = 8;
    if (shapes_.is_uniform(value)) return value;
    if (value->made_by(Op::Input) && value->def->input == Input::LocalInvocationIndex) {
      Emitter emit(builder);
      return Emitter::value((emit(value) & ~(subgroup_size_ - 1)) + emit(lane));
    }
    if (value->kind != Value::Kind::Result || !value->def->is(kPrimitive) || depth == kDeepest)
      return builder.emit(Op::SubgroupShuffle, value->type, {value, lane});
    Values operands;
    for (Value* operand : value->def->operands)
      operands.push_back(in_lane(operand, lane, builder, depth + 1));
    return builder.emit(value->def->op, value->type, std::move(operands));
  }

  Module& module_;
  const Shapes shapes_;
  RangeAnalysis ranges_;
  uint32_t subgroup_size_;
  Substitution values_;
  uint32_t clock_ = 0;  ///< Counts what may have changed workgroup memory.
  SideTable<Inst, uint32_t> times_;
  bool changed_ = false;
};

}  // namespace

bool forward_shuffled_reads(Module& module, uint32_t subgroup_size) {
  return uses(module, kSubgroup) && module.invocations() % subgroup_size == 0 &&
         Forwarder(module, subgroup_size).run();
}

}  // namespace lanework::passes

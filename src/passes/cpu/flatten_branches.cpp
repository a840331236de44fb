// If-conversion with speculative reads. `tidy_control_flow` converts only arithmetic, which suits every
// target.
#include <algorithm>
#include <optional>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/emitter.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Vector instructions that may run for nothing. A masked branch costs about as many.
constexpr uint32_t kMostSpeculated = 24;
/// Lanes in the narrowest register that has masked loads.
constexpr uint32_t kLeastMasked = 8;
constexpr uint32_t kDeepestComparison = 6;

bool are_equal(const Value* a, const Value* b, uint32_t depth = 0) {
  if (a == b) return true;
  const auto are_equal_operands = [&](const Value* x, const Value* y) { return are_equal(x, y, depth + 1); };
  return depth < kDeepestComparison && a->kind == Value::Kind::Result && a->def->is(kPrimitive) &&
         b->made_by(a->def->op) && a->type == b->type &&
         std::ranges::equal(a->def->operands, b->def->operands, are_equal_operands);
}

bool have_one_place(const Inst* a, const Inst* b) {
  return a->place == b->place && a->operands.size() == b->operands.size() &&
         a->operands[2]->type == b->operands[2]->type && are_equal(a->operands[0], b->operands[0]) &&
         are_equal(a->operands[1], b->operands[1]);
}

/// Where the first element that an index can name ends.
int64_t end_of_first(const Inst& read) {
  return read.place.displacement + static_cast<int64_t>(read.results.size() * read.result()->type->size);
}

struct Side {
  std::vector<Inst*> speculated;
  std::vector<Inst*> writes;
  uint32_t cost = 0;
};

class Flattener {
 public:
  Flattener(Module& module, uint32_t lanes)
      : module_(module), shapes_(Shapes::of_gang(module, lanes)), first_added_(module.inst_count()) {}

  bool run() {
    visit(module_.entry().body);
    walk(module_.entry().body, [&](Inst& inst) { values_.apply(inst.operands); });
    return changed_;
  }

 private:
  void visit(Block& block) {
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      for (Block& inner : inst.blocks) visit(inner);
      if (inst.op != Op::If || shapes_.is_uniform(inst.operands[0])) return keep(inst, builder);
      const std::optional<Side> taken = side_of(inst, 0);
      const std::optional<Side> other = side_of(inst, 1);
      if (!taken || !other || taken->cost + other->cost > kMostSpeculated ||
          !std::ranges::equal(taken->writes, other->writes, have_one_place))
        return keep(inst, builder);
      flatten(inst, *taken, *other, builder);
      changed_ = true;
    });
  }

  std::optional<Side> side_of(const Inst& branch, size_t index) const {
    const Block& block = branch.blocks[index];
    if (block.terminator()->target != &branch) return std::nullopt;
    Side side;
    for (Inst* inst : std::span(block.insts).first(block.insts.size() - 1)) {
      if (inst->op == Op::Write) {
        side.writes.push_back(inst);
        continue;
      }
      const auto is_written = [&](const Inst* write) {
        return write->place.variable == inst->place.variable || inst->place.variable->alias;
      };
      if (inst->op == Op::Read ? !can_speculate(*inst) || std::ranges::any_of(side.writes, is_written)
                               : !inst->is(kPure))
        return std::nullopt;
      side.speculated.push_back(inst);
      side.cost += cost_of(*inst);
    }
    return side;
  }

  /// A gather is better done only for the lanes that want it.
  bool can_speculate(const Inst& read) const {
    return !shapes_.of(read.operands[0]).is_varying() && read.place.displacement >= 0 &&
           read.place.scale != 0 &&
           end_of_first(read) <= static_cast<int64_t>(read.place.variable->type->size);
  }

  uint32_t cost_of(const Inst& inst) const {
    if (inst.op == Op::Div || inst.op == Op::Rem || inst.op == Op::Sqrt)
      return inst.operands.back()->is_constant() ? 1 : 6;
    const bool is_added_check = inst.id >= first_added_ && inst.op != Op::Select;
    return inst.op == Op::Read || (!is_added_check && shapes_.of(inst.result()).is_varying())
               ? inst.results.size()
               : 0;
  }

  void flatten(const Inst& branch, const Side& taken, const Side& other, Builder& builder) {
    const auto either = [&](Value* if_taken, Value* if_not) {
      return builder.select(if_not, if_taken, branch.operands[0]);
    };
    for (const Side* side : {&taken, &other}) {
      for (Inst* inst : side->speculated) {
        if (inst->op == Op::Read && !inst->is_safe_when_masked)
          guard(*inst, branch.operands[0], side == &taken, builder);
        keep(*inst, builder);
      }
    }
    for (size_t i = 0; i < taken.writes.size(); ++i) {
      Values& operands = taken.writes[i]->operands;
      for (size_t k = 2; k < operands.size(); ++k)
        operands[k] = either(operands[k], other.writes[i]->operands[k]);
      keep(*taken.writes[i], builder);
    }
    for (size_t i = 0; i < branch.results.size(); ++i)
      values_.set(branch.results[i], either(branch.blocks[0].terminator()->operands[i],
                                            branch.blocks[1].terminator()->operands[i]));
  }

  void guard(Inst& read, Value* condition, bool outcome, Builder& builder) {
    Emitter emit(builder);
    Value*& in_bounds = read.operands[1];
    if (has_masked_load(read)) {
      in_bounds = Emitter::value(emit(in_bounds) & (outcome ? emit(condition) : ~emit(condition)));
    } else if (!std::exchange(is_checked_[&read], true)) {
      in_bounds = builder.binary(Op::And, in_bounds, is_inside(read, builder));
    }
  }

  bool has_masked_load(const Inst& read) const {
    const std::vector<Pattern::Lane>& lanes = shapes_.of(read.operands[0]).pattern->lanes;
    const auto is_break = [&](Pattern::Lane a, Pattern::Lane b) {
      return b.leader != 0 || (int64_t{b.offset} - a.offset) * read.place.scale != 4;
    };
    return read.place.variable->is_buffer() && read.results.size() == 1 && read.result()->type->size == 4 &&
           lanes.size() >= kLeastMasked &&
           std::adjacent_find(lanes.begin(), lanes.begin() + kLeastMasked, is_break) ==
               lanes.begin() + kLeastMasked;
  }

  /// The whole bounds check. The read's own lacks what the branch implied.
  Value* is_inside(const Inst& read, Builder& builder) {
    const auto [variable, scale, displacement] = read.place;
    const int64_t start = end_of_first(read) - scale;
    Value* length =
        builder.u32(static_cast<uint32_t>((static_cast<int64_t>(variable->type->size) - start) / scale));
    if (variable->is_buffer()) {
      length = builder.emit(Op::ArrayLength, scalar_type(Scalar::U32), {});
      length->def->place = {variable, scale, start};
    }
    return builder.binary(Op::Lt, builder.convert(read.operands[0], Scalar::U32), length);
  }

  Module& module_;
  const Shapes shapes_;
  const uint32_t first_added_;
  Substitution values_;
  SideTable<Inst, bool> is_checked_;
  bool changed_ = false;
};

}  // namespace

bool flatten_branches(Module& module, uint32_t lanes) { return Flattener(module, lanes).run(); }

}  // namespace lanework::passes

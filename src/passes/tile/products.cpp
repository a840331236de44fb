// A matrix product, as a register-blocked loop of multiply-adds over factors in workgroup memory.
#include <algorithm>
#include <bit>
#include <numeric>

#include "passes/tile/distributor.h"
#include "passes/tile/loaded_view.h"

namespace lanework::passes {

using namespace ir;

/// A single thread converts the factor to the type of the sums once. A GPU saves its workgroup memory
/// instead.
KeptTile& Distributor::shared_factor(Value* tile, Scalar sum) {
  const Scalar scalar = target_.is_one_thread ? sum : tile->scalar();
  while (!kept_[tile] && !is_single(tile) && tile->made_by(Op::Reshape)) tile = tile->def->operands[0];
  return kept_[tile] && kept_[tile]->scalar == scalar ? *kept_[tile]
                                                      : compute(tile, scalar, /*must_share=*/true);
}

/// How much of the depth matters, if both factors are padded with zeros along it; or null.
Value* Distributor::depth_before_zeros(const Inst& inst) {
  Values counts;
  for (const size_t side : {0, 1}) {
    const Type* type = inst.operands[side]->type;
    const std::optional<LoadedView> view = LoadedView::of(inst.operands[side]);
    Value* count =
        view ? view->count_before_zeros(bits_of_axis(type, type->shape.size() - 1 - side)) : nullptr;
    if (!count) return nullptr;
    counts.push_back(cloner_.values(count));
  }
  return builder_.binary(Op::Max, counts[0], counts[1]);
}

/// Whether the addend is a loop's variable, which nothing reads between this product and its next value: this
/// one.
bool Distributor::may_update_addend(const Inst& inst) const {
  const Value* addend = inst.operands[2];
  if (addend->kind != Value::Kind::Parameter || is_single(addend)) return false;
  const Block& body = addend->def->blocks[0];
  const auto own = std::ranges::find(body.insts, &inst);
  const Inst& end = *body.terminator();
  if (own == body.insts.end() || end.op != Op::Repeat ||
      end.operands[std::ranges::find(body.parameters, addend) - body.parameters.begin()] != inst.result())
    return false;
  uint32_t earlier_exits = 0;
  walk(Block{.insts = {body.insts.begin(), own}}, [&](const Inst& other) {
    if (other.op == Op::Exit) earlier_exits += std::ranges::count(other.operands, addend);
  });
  uint32_t later_exits = 0;
  walk(Block{.insts = {own, body.insts.end()}},
       [&](const Inst& other) { later_exits += other.op == Op::Exit ? 1 : 0; });
  return uses_[addend] == earlier_exits + 1 && later_exits == 0;
}

void Distributor::multiply(const Inst& inst) {
  const Type* type = inst.result()->type;
  const Scalar sum = widened(type->scalar);
  const size_t rank = type->shape.size();
  const BitRange columns = bits_of_axis(type, rank - 1);
  const BitRange rows = bits_of_axis(type, rank - 2);
  const BitRange batches{rows.high, bits_in(type)};
  // The lanes of a GPU mostly read one element of the left factor together, so it can stay in its source's
  // order.
  const Inst* turned =
      target_.is_one_thread || kept_[inst.operands[0]] ? nullptr : inst.operands[0]->made_by(Op::Permute);
  const bool is_staged = unit_for(inst, target_) == Multiplier::Lanes;
  KeptTile* left = is_staged ? nullptr : &shared_factor((turned ? *turned : inst).operands[0], sum);
  KeptTile* right = is_staged ? nullptr : &shared_factor(inst.operands[1], sum);
  // A staged factor is read in vectors along the depth.
  const uint32_t steps_together =
      is_staged ? (std::getenv("LW_K") ? std::atoi(std::getenv("LW_K")) : kRun) : 1;

  // The slots that are summed together are rows, as far as possible, which all use one element of `right`.
  const Index layout = layouts_.of(inst.result());
  Positions slots = space_.slots_of(layout);
  std::ranges::stable_partition(slots, [&](uint32_t slot) { return rows.contains(slot); });
  const std::span<const uint32_t> block =
      std::span(slots).first(std::min<size_t>(slots.size(), std::countr_zero(target_.accumulators)));
  const Index steps(std::countr_zero(MmaShape(inst).depth));
  Positions step_bits(steps.size());
  std::iota(step_bits.begin(), step_bits.end(), 0);

  const auto factor = [&](size_t side, Index inner, const Index& outer, const Index& batch) {
    inner.insert(inner.end(), outer.begin(), outer.end());
    inner.insert(inner.end(), batch.begin(), batch.end());
    if (is_staged) return builder_.convert(element(inst.operands[side], inner), sum);
    if (side == 0 && turned) inner = index_in_source(*turned, inner);
    return builder_.convert(storage_.read(side == 0 ? *left : *right, inner), sum);
  };
  Value* depth = target_.is_one_thread ? depth_before_zeros(inst) : nullptr;
  KeptTile* result = target_.is_one_thread && may_update_addend(inst)
                         ? &storage_.reuse(*kept_[inst.operands[2]])
                         : &storage_.allocate(type->scalar, layout);
  const auto multiply_block = [&](const Index& corner) {
    std::vector<Index> members;
    Values sums;
    space_.for_each(corner, block, target_.accumulators, [&](const Index& index) {
      members.push_back(index);
      sums.push_back(builder_.convert(element(inst.operands[2], index), sum));
    });
    sums = space_.fold(
        steps, step_bits, steps_together, sums,
        [&](const Index& k, Values next) {
          std::array<std::map<std::pair<Index, Index>, Value*>, 2> known;
          for (size_t i = 0; i < members.size(); ++i) {
            const Index row = rows.of(members[i]);
            const Index column = columns.of(members[i]);
            const Index batch = batches.of(members[i]);
            Value*& a = known[0][{row, batch}];
            Value*& b = known[1][{column, batch}];
            if (!b) b = factor(1, column, k, batch);
            if (!a) a = factor(0, k, row, batch);
            next[i] = builder_.binary(Op::Add, next[i], builder_.binary(Op::Mul, a, b));
          }
          return next;
        },
        depth);
    for (size_t i = 0; i < members.size(); ++i)
      storage_.write(*result, members[i], builder_.convert(sums[i], type->scalar));
  };
  storage_.fill({&result, 1}, [&] {
    statement([&] {
      space_.for_each(layout, std::span(slots).subspan(block.size()), 1, multiply_block);
      return Values();
    });
  });
  define(inst.result(), *result);
}

}  // namespace lanework::passes

// A GPU starts blocks in the order of x. If a product streams one factor by x and the other by y, the blocks
// that run together then read all of the first, which outgrows the cache. In *bands*, which are a few blocks
// wide in x, they share both.
#include <set>

#include "ir/tiles.h"
#include "passes/dependence.h"
#include "passes/loops.h"
#include "passes/rewrite.h"
#include "passes/tile/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kBand = 16;
/// The blocks of a larger grid could not be numbered in 32 bits.
constexpr uint32_t kLargestSide = 0xFFFF;

constexpr Dependence::Causes kX = 1;
constexpr Dependence::Causes kY = 2;

/// Which of the block's first two coordinates an instruction gives, if either.
Dependence::Causes axis_given_by(const Inst& inst) {
  const Inst* id = inst.op == Op::Extract ? inst.operands[0]->made_by(Op::Input) : nullptr;
  if (!id || id->input != Input::WorkgroupId) return 0;
  return is_constant(inst.operands[1], 0) ? kX : is_constant(inst.operands[1], 1) ? kY : 0;
}

bool gains_from_bands(const Module& module) {
  const LoopNest nest(module);
  const Dependence dependence(module, axis_given_by);
  SideTable<Inst, bool> multiplies;
  bool has_atomics = false;  // Then a block may wait for an earlier one.
  walk(module.entry().body, [&](const Inst& inst) {
    has_atomics |= inst.op == Op::Update;
    if (inst.op == Op::Mma && nest.loop_of(inst)) multiplies[nest.loop_of(inst)] = true;
  });
  std::set<Dependence::Causes> streams;
  walk(module.entry().body, [&](const Inst& inst) {
    if (TileAccess::is_one(inst) && nest.loop_of(inst) && multiplies[nest.loop_of(inst)])
      streams.insert(dependence.of(TileAccess(inst).offsets()));
  });
  return streams.contains(kX) && streams.contains(kY) && !has_atomics;
}

std::array<Value*, 2> place_in_bands(Builder& at) {
  const auto along = [&](Input input, uint32_t axis) { return at.extract(at.input(input), at.u32(axis)); };
  const std::array given{along(Input::WorkgroupId, 0), along(Input::WorkgroupId, 1)};
  Value* width = along(Input::NumWorkgroups, 0);
  Value* height = along(Input::NumWorkgroups, 1);
  Value* number = at.binary(Op::Add, at.binary(Op::Mul, given[1], width), given[0]);
  Value* band = at.binary(Op::Div, number, at.binary(Op::Mul, height, at.u32(kBand)));
  Value* first = at.binary(Op::Mul, band, at.u32(kBand));
  Value* in_band = at.binary(Op::Sub, number, at.binary(Op::Mul, first, height));
  Value* own_width = at.binary(Op::Min, at.binary(Op::Sub, width, first), at.u32(kBand));
  Value* x = at.binary(Op::Add, first, at.binary(Op::Rem, in_band, own_width));
  Value* y = at.binary(Op::Div, in_band, own_width);
  Value* fits = at.binary(Op::Le, at.binary(Op::Max, width, height), at.u32(kLargestSide));
  return {at.select(given[0], x, fits), at.select(given[1], y, fits)};
}

}  // namespace

void band_blocks(Module& module) {
  if (!gains_from_bands(module)) return;
  Block start;
  Builder builder(module, start);
  const std::array<Value*, 2> place = place_in_bands(builder);
  replace_all(module, [&](const Inst& inst, Builder&) -> std::optional<Value*> {
    const uint32_t axis = axis_given_by(inst);
    return axis == 0 ? std::nullopt : std::optional(place[axis == kX ? 0 : 1]);
  });
  std::vector<Inst*>& insts = module.entry().body.insts;
  insts.insert(insts.begin(), start.insts.begin(), start.insts.end());
}

}  // namespace lanework::passes

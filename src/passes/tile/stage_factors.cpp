// Decides which tiles go through the staging memory: what a loop of products loads, the factors that the
// tensor cores cannot take from registers, and sums whose layout would make narrow stores.
#include <algorithm>
#include <numeric>
#include <ranges>

#include "passes/loops.h"
#include "passes/rewrite.h"
#include "passes/tile/contiguity.h"
#include "passes/tile/fusion.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// A longer row of a factor would take too many registers.
constexpr uint32_t kMostBytesOfDepthInRegisters = 1024;

uint64_t bytes_in(const Type* tile) { return uint64_t{tile->scalars} * size_of(tile->scalar); }

Value* staged(Value* tile, Builder& builder) {
  const uint64_t bytes = std::max<uint64_t>(bytes_in(tile->type), kStagingAlignment);
  Value* place =
      builder.emit(Op::Reserve, scalar_type(Scalar::U32), {builder.u32(std::min<uint64_t>(bytes, 1 << 30))});
  builder.append(Op::StageTile, {place, tile});
  return builder.emit(Op::StagedTile, tile->type, {place});
}

Value* with_axes_swapped(Value* tile, size_t a, size_t b, Builder& builder) {
  std::vector<uint32_t> shape = tile->type->shape;
  std::vector<uint32_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(shape[a], shape[b]);
  std::swap(axes[a], axes[b]);
  Value* swapped = builder.emit(Op::Permute, tile_type(tile->scalar(), shape), {tile});
  swapped->def->cases = {axes};
  return swapped;
}

Value* transposed(Value* tile, Builder& builder) {
  const size_t rank = tile->type->shape.size();
  return with_axes_swapped(tile, rank - 2, rank - 1, builder);
}

/// Whether a Permute swaps the last two axes.
bool turns(const Inst& permute) {
  const std::vector<uint32_t>& axes = permute.cases[0];
  return axes.size() >= 2 && axes.end()[-2] == axes.size() - 1;
}

class Stager {
 public:
  Stager(Module& module, const TileTarget& target) : module_(module), target_(target) {}

  void run() {
    stage_loads();
    trace_sources();
    for (const Inst* product : ProductSurvey(module_, target_).products) {
      for (const size_t side : {0, 1}) plan_factor(*product, side);
    }
    stage_the_rest(module_.entry().body);
  }

 private:
  /// A tile that is wanted in the staging memory, and whether it should lie transposed there.
  using Request = std::pair<const Value*, bool>;

  void stage_loads() {
    const LoopNest nest(module_);
    SideTable<Inst, bool> multiplies;
    SideTable<Value, bool> is_source;
    for (const Inst* product : ProductSurvey(module_, target_).products) {
      if (const Inst* loop = nest.loop_of(*product)) multiplies[loop] = true;
      for (const size_t side : {0, 1}) is_source[Factor(*product, side, Multiplier::Warp).source] = true;
    }
    const SideTable<Value, bool> is_in_address = find_addresses();
    const SideTable<Value, uint32_t> uses = count_uses(module_);
    Substitution copies;
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      copies.apply(inst.operands);
      if (!TileAccess::is_one(inst) || !is_fusible(inst)) return keep(inst, builder);
      Value* tile = inst.result();
      const Inst* loop = nest.loop_of(inst);
      const bool is_streamed = loop && multiplies[loop] && uses[tile] != 0 && !is_in_address[tile] &&
                               size_of(tile->scalar()) <= kWordBytes && bytes_in(tile->type) >= kChunkBytes;
      keep(inst, builder);
      if (!is_streamed && !is_source[tile]) return;
      const size_t inner = innermost_axis(tile->type);
      const size_t dense = axis_to_copy_along(inst).value_or(inner);
      Value* copy = dense == inner ? tile : load_with_axes_swapped(inst, dense, inner, builder);
      if (is_streamed) copy = staged(copy, builder);
      copies.set(tile, dense == inner ? copy : with_axes_swapped(copy, dense, inner, builder));
    });
  }

  /// The values that decide where some access goes.
  SideTable<Value, bool> find_addresses() const {
    std::vector<const Inst*> in_order;
    walk(module_.entry().body, [&](const Inst& inst) { in_order.push_back(&inst); });
    SideTable<Value, bool> found;
    for (const Inst* inst : in_order | std::views::reverse) {
      const bool is_access = TileAccess::is_one(*inst);
      if (!is_access && !(inst->is(kPure) && found[inst->result()])) continue;
      for (const Value* operand : std::span(inst->operands).subspan(is_access ? TileAccess::kOffsets : 0))
        found[operand] = true;
    }
    return found;
  }

  /// A view's dense axis, unless it is loaded with a padding that differs between elements.
  static std::optional<size_t> axis_to_copy_along(const Inst& access) {
    const TileAccess view(access);
    return view.writes() || before_repeating(view.data())->type->is_scalar() ? dense_axis(view)
                                                                             : std::nullopt;
  }

  Value* load_with_axes_swapped(const Inst& load, size_t a, size_t b, Builder& builder) const {
    Values operands = load.operands;
    operands[2] = before_repeating(operands[2]);
    const auto count_and_stride = [&](size_t axis) {
      return operands.begin() + TileAccess::kFixedOperands + 2 * axis;
    };
    std::swap_ranges(count_and_stride(a), count_and_stride(a + 1), count_and_stride(b));
    std::vector<uint32_t> shape = load.result()->type->shape;
    std::swap(shape[a], shape[b]);
    Value* tile = builder.emit(Op::LoadTile, tile_type(load.result()->scalar(), shape), std::move(operands));
    module_.add_result(tile->def, token_type());
    return tile;
  }

  /// It walks twice, since a loop's parameters depend on its end.
  void trace_sources() {
    const auto pass_on = [&](const Values& from, const Values& to) {
      for (size_t i = 0; i < to.size(); ++i) is_from_sums_[to[i]] |= bool{is_from_sums_[from[i]]};
    };
    const auto visit = [&](const Inst& inst) {
      if (inst.op == Op::Repeat) pass_on(inst.operands, inst.target->blocks[0].parameters);
      if (inst.op == Op::Exit) pass_on(inst.operands, inst.target->results);
      if (inst.op == Op::StagedTile) is_from_staging_[inst.result()] = true;
      if (unit_for(inst, target_) > Multiplier::Lanes) is_from_sums_[inst.result()] = true;
      if (!inst.is(kPure) || inst.op == Op::Mma) return;
      const auto any = [&](const SideTable<Value, bool>& table) {
        return std::ranges::any_of(inst.operands, [&](const Value* operand) { return table[operand]; });
      };
      is_from_staging_[inst.result()] = any(is_from_staging_);
      is_turned_[inst.result()] = inst.op == Op::Permute
                                      ? is_from_staging_[inst.result()] && turns(inst) != any(is_turned_)
                                      : inst.is(kComponentWise) && any(is_turned_);
      is_from_sums_[inst.result()] =
          any(is_from_sums_) && (inst.op == Op::Reshape || inst.is(kComponentWise));
    };
    walk(module_.entry().body, visit);
    walk(module_.entry().body, visit);
  }

  void plan_factor(const Inst& mma, size_t side) {
    const Multiplier unit = unit_for(mma, target_);
    const Factor factor(mma, side, unit);
    const Value* tile = mma.operands[side];
    const uint32_t size = size_of(tile->scalar());
    const bool is_at_hand = is_from_sums_[tile] ? side == 0 && size == 2 : is_from_staging_[tile];
    const bool is_in_registers = is_at_hand &&
                                 (unit == Multiplier::Warp || (unit == Multiplier::Warpgroup && side == 0)) &&
                                 MmaShape(mma).depth * size <= kMostBytesOfDepthInRegisters;
    if (factor.is_staged() || is_in_registers) return;
    // A tile that is computed from a staged one keeps its order, or its reads would meet in one bank.
    const bool keeps_order = factor.is_readable && (side == 0 || !is_turned_[tile]);
    const Request request = keeps_order ? Request{factor.source, false} : Request{tile, side == 1};
    requests_[&mma][side] = request;
    copies_[request] = nullptr;
  }

  /// A tile is staged where it is defined, which keeps that out of the loops that only use it.
  void serve_requests(const Values& defined, Builder& builder) {
    for (Value* tile : defined) {
      if (copies_.contains({tile, false})) copies_[{tile, false}] = staged(tile, builder);
      if (copies_.contains({tile, true}))
        copies_[{tile, true}] = transposed(staged(transposed(tile, builder), builder), builder);
    }
  }

  /// Repeats the rearrangements that lead from a requested tile to a factor, on the tile's copy.
  Value* from_copy(const Value* factor, const Request& request, Builder& builder) {
    if (factor == request.first) return copies_.at(request);
    Value* same =
        builder.emit(factor->def->op, factor->type, {from_copy(factor->def->operands[0], request, builder)});
    same->def->cases = factor->def->cases;
    return same;
  }

  /// A warp's sums fill only half of each 32-byte sector if they are stored in 16 bits.
  bool stores_narrow_sums(const Inst& inst) const {
    if (inst.op != Op::StoreTile) return false;
    const TileAccess view(inst);
    return is_from_sums_[view.data()] && size_of(view.type()->scalar) == 2 &&
           axis_to_copy_along(inst) == innermost_axis(view.type()) &&
           StagedLayout(view.type()).row_bytes >= kStepBytes;
  }

  void stage_the_rest(Block& block) {
    bool is_first = true;
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      if (std::exchange(is_first, false)) serve_requests(block.parameters, builder);
      for (const size_t side : {0, 1}) {
        if (const std::optional<Request> request = requests_[&inst][side])
          inst.operands[side] = from_copy(inst.operands[side], *request, builder);
      }
      if (stores_narrow_sums(inst)) inst.operands[2] = staged(inst.operands[2], builder);
      for (Block& inner : inst.blocks) stage_the_rest(inner);
      keep(inst, builder);
      serve_requests(inst.results, builder);
    });
  }

  Module& module_;
  const TileTarget& target_;
  SideTable<Value, bool> is_from_sums_;  ///< Whether it has the layout of a product's sums.
  SideTable<Value, bool> is_from_staging_;
  SideTable<Value, bool> is_turned_;  ///< Whether it is computed from the transpose of a staged tile.
  SideTable<Inst, std::array<std::optional<Request>, 2>> requests_;
  std::map<Request, Value*> copies_;
};

}  // namespace

void stage_factors(Module& module, const TileTarget& target) { Stager(module, target).run(); }

}  // namespace lanework::passes

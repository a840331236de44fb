// Software pipelining. A loop that stages what it loads gets a ring of *stages*, and each iteration starts
// the copies for a later one:
//
//   copy the tiles of the first `distance` iterations
//   loop { await this iteration's copies; barrier; copy those of iteration i + distance; the body }
//
// With bulk copies there is no barrier: each warp releases a stage when it has read it, so warps may drift.
// If there are stages to spare, an iteration's products also stay in flight through the start of the next.
#include <algorithm>
#include <set>

#include "passes/tile/bulk_copies.h"
#include "passes/tile/fusion.h"
#include "passes/tile/ring.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Whether control leaves a loop only at its end, where the copies and products in flight can be awaited.
bool is_closed(const Inst& loop) {
  std::set<const Inst*> inside{&loop};
  bool is_closed = loop.blocks[0].terminator()->op == Op::Repeat && !summarize(loop).has_inner_loop;
  walk(loop.blocks[0], [&](const Inst& inst) {
    if (inst.is(kConstruct)) inside.insert(&inst);
    if (inst.is(kTerminator)) is_closed &= inside.contains(inst.target);
  });
  return is_closed;
}

class Pipeliner {
 public:
  Pipeliner(Module& module, const TileTarget& target, uint64_t other_bytes)
      : module_(module),
        target_(target),
        survey_(module, target),
        contiguity_(module),
        uses_(count_uses(module)),
        other_bytes_(other_bytes) {}

  void run() {
    defer_chained_products();
    visit(module_.entry().body, other_bytes_);
    walk(module_.entry().body, [&](Inst& inst) {
      if (inst.op != Op::AwaitTile) awaited_.apply(inst.operands);
    });
  }

 private:
  /// A product that is only added to by the next need not be awaited.
  void defer_chained_products() {
    for (const Inst* product : survey_.products) {
      Inst* earlier = product->operands[2]->made_by(Op::Mma);
      if (earlier && may_be_in_flight(*earlier) && may_be_in_flight(*product) &&
          uses_[earlier->result()] == 1 && follows_closely(*earlier, *product))
        earlier->is_async = true;
    }
  }

  bool may_be_in_flight(const Inst& product) const {
    return unit_for(product, target_) == Multiplier::Warpgroup && size_of(product.result()->scalar()) == 4;
  }

  /// Whether no control flow, and no other product, lies between two instructions.
  bool follows_closely(const Inst& earlier, const Inst& later) const {
    const Inst* last = nullptr;
    bool follows = false;
    walk(module_.entry().body, [&](const Inst& inst) {
      follows |= &inst == &later && last == &earlier;
      if (inst.is(kConstruct) || inst.is(kTerminator) || inst.op == Op::Mma) last = &inst;
    });
    return follows;
  }

  /// `taken` estimates the workgroup memory that is in use around the block.
  void visit(Block& block, uint64_t taken) {
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      if (inst.op == Op::Reserve) taken += bytes_reserved(inst.result());
      if (inst.op == Op::Loop && is_closed(inst) && pipeline(inst, builder, taken)) return;
      for (Block& inner : inst.blocks) visit(inner, taken);
      keep(inst, builder);
    });
  }

  uint32_t choose_stages(uint64_t stage_bytes, uint64_t taken) const {
    constexpr uint64_t kEnoughInFlight = 112 << 10;
    constexpr uint64_t kReservedForABlock = 1 << 10;
    const uint64_t wanted = std::clamp<uint64_t>(kEnoughInFlight / stage_bytes, 4, 8);
    const auto stages_in = [&](uint64_t bytes) {
      return std::min((bytes - std::min(bytes, taken)) / stage_bytes, wanted);
    };
    // Other workgroups on the multiprocessor work while one waits, starts or ends.
    for (const uint32_t blocks : {3, 2}) {
      const uint64_t stages =
          stages_in((target_.most_shared_bytes + kReservedForABlock) / blocks - kReservedForABlock);
      if (survey_.registers_hold(blocks) && stages > blocks && (blocks == 2 || survey_.sums >= 64 * 64))
        return stages;
    }
    return stages_in(target_.most_shared_bytes);
  }

  /// The copy engine takes a microsecond longer to start, which only large tiles earn back.
  bool suits_bulk_copies(const std::vector<const Inst*>& copies, const Lookahead& lookahead) const {
    constexpr uint64_t kFewestSums = 64 * 128;
    return target_.has_bulk_copies && survey_.has_warpgroups && survey_.sums >= kFewestSums &&
           lookahead.knows_the_end() && bulk_views_ + copies.size() <= kMostBulkShapes &&
           std::ranges::all_of(copies, [&](const Inst* copy) {
             return may_copy_in_bulk(*copy->operands[1]->def, contiguity_);
           });
  }

  /// Whether a parameter is only added to by a chain of products whose factors are all in the ring,
  /// and is otherwise only a result of the loop, which leaves before the chain starts.
  bool may_last(const Inst& loop, size_t parameter, const std::vector<const Inst*>& copies) const {
    const Block& body = loop.blocks[0];
    const auto is_in_ring = [&](const Inst& product, size_t side) {
      const Factor factor(product, side, Multiplier::Warpgroup);
      return factor.is_staged() && std::ranges::any_of(copies, [&](const Inst* copy) {
               return copy->operands[0] == factor.source->def->operands[0];
             });
    };
    const Value* sum = body.terminator()->operands[parameter];
    if (!sum->made_by(Op::Mma)) return false;
    for (; sum->made_by(Op::Mma); sum = sum->def->operands[2]) {
      const Inst& product = *sum->def;
      if (!may_be_in_flight(product) || uses_[sum] != 1 || !is_in_ring(product, 0) || !is_in_ring(product, 1))
        return false;
    }
    const std::vector<Inst*> exits = exits_of(loop);
    return sum == body.parameters[parameter] && uses_[sum] == 2 && exits.size() == 1 &&
           std::ranges::count(exits[0]->operands, sum) == 1 && precedes_all(body, *exits[0], Op::Mma);
  }

  /// Leaves every product of the loop in flight, if it can. Returns the positions of the parameters that are
  /// then in flight.
  std::vector<size_t> leave_in_flight(const Inst& loop, const std::vector<const Inst*>& copies) const {
    std::vector<size_t> sums;
    for (size_t i = 0; i < loop.operands.size(); ++i) {
      if (may_last(loop, i, copies)) sums.push_back(i);
    }
    size_t awaited = 0;
    walk(loop.blocks[0], [&](const Inst& inst) { awaited += inst.op == Op::Mma && !inst.is_async ? 1 : 0; });
    if (sums.size() != awaited) return {};
    for (const size_t i : sums) loop.blocks[0].terminator()->operands[i]->def->is_async = true;
    return sums;
  }

  /// The copies for a later iteration can be started while this product runs.
  Inst* first_awaited_product(const Block& body, const Inst& after) const {
    const auto found =
        std::find_if(std::ranges::find(body.insts, &after), body.insts.end(),
                     [&](const Inst* inst) { return may_be_in_flight(*inst) && !inst->is_async; });
    return found == body.insts.end() ? nullptr : *found;
  }

  bool pipeline(Inst& loop, Builder& builder, uint64_t taken) {
    Block& body = loop.blocks[0];
    const Lookahead lookahead(loop);
    if (lookahead.may_overrun()) return false;
    std::vector<const Inst*> copies;
    uint64_t stage_bytes = 0;
    for (const Inst* inst : body.insts) {
      if (inst->op != Op::StageTile) continue;
      const Value* tile = inst->operands[1];
      if (!lookahead.knows(tile) || !TileAccess::is_one(*tile->def)) continue;
      copies.push_back(inst);
      stage_bytes += bytes_reserved(inst->operands[0]);
    }
    walk(body,
         [&](const Inst& inst) { taken += inst.op == Op::Reserve ? bytes_reserved(inst.result()) : 0; });
    taken -= stage_bytes;
    if (copies.empty()) return false;
    const bool is_bulk = suits_bulk_copies(copies, lookahead);
    const uint32_t stages = choose_stages(stage_bytes, taken + Ring::extra_bytes(is_bulk));
    if (stages < 2) return false;
    const std::vector<size_t> sums =
        stages >= (is_bulk ? 3 : 4) ? leave_in_flight(loop, copies) : std::vector<size_t>();
    const bool is_in_flight = !sums.empty();
    const uint32_t distance = stages - (is_in_flight && !is_bulk ? 2 : 1);

    bulk_views_ += is_bulk ? copies.size() : 0;
    const std::unique_ptr<Ring> ring =
        Ring::open(builder, {copies, static_cast<uint32_t>(stage_bytes), stages}, is_bulk);
    counted_loop(builder, builder.u32(0), distance, 1, [&](Builder& at, Value* turn) {
      ring->release(at, turn);
      ring->fill(at, turn, lookahead, turn, false);
    });
    builder.block().insts.back()->unrolling = Unrolling::Disabled;

    // NVIDIA's assembler serialises the products unless their first sums are fixed before the loop's first
    // test.
    for (const size_t i : sums)
      loop.operands[i] = builder.emit(Op::AwaitTile, loop.operands[i]->type, {awaited_(loop.operands[i])});
    loop.operands.push_back(builder.u32(0));
    Value* turn = module_.add_parameter(body, scalar_type(Scalar::U32), &loop);
    turn->name = "turn";
    const auto prefetch = [&](Builder& at) {
      ring->fill(at, ring->turn_after(at, turn, distance), lookahead, at.u32(distance), true);
    };
    const auto release = [&](Builder& at) { ring->release(at, ring->turn_after(at, turn, distance)); };
    // Bulk copies refill the last iteration's stage as soon as its products have ended.
    const bool refills_last = is_bulk && is_in_flight;
    Inst* cover = is_in_flight ? nullptr : first_awaited_product(body, *copies[0]);
    Substitution places;
    rebuild(module_, body, [&](Inst& inst, Builder& at) {
      if (&inst == copies[0]->operands[0]->def) {
        if (!refills_last) release(at);
        ring->await(at, turn, distance - 1);
        if (!cover && !refills_last) prefetch(at);
        const Values current = ring->places(at, turn);
        for (size_t i = 0; i < copies.size(); ++i) places.set(copies[i]->operands[0], current[i]);
      }
      if (std::ranges::any_of(
              copies, [&](const Inst* copy) { return &inst == copy || &inst == copy->operands[0]->def; }))
        return;
      if (inst.op == Op::Repeat && is_in_flight) at.append(Op::AwaitEarlier);
      if (inst.op == Op::Repeat && refills_last) {
        release(at);
        prefetch(at);
      }
      if (inst.op == Op::Repeat) inst.operands.push_back(ring->turn_after(at, turn, 1));
      places.apply(inst.operands);
      keep(inst, at);
      if (&inst != cover) return;
      inst.is_async = true;
      prefetch(at);
      awaited_.set(inst.result(), at.emit(Op::AwaitTile, inst.result()->type, {inst.result()}));
    });
    keep(loop, builder);
    for (const size_t i : sums) {
      const Values given = exits_of(loop)[0]->operands;
      Value* result = loop.results[std::ranges::find(given, body.parameters[i]) - given.begin()];
      awaited_.set(result, builder.emit(Op::AwaitTile, result->type, {result}));
    }
    ring->close(builder, loop, turn, distance);
    return true;
  }

  Module& module_;
  const TileTarget& target_;
  const ProductSurvey survey_;
  const Contiguity contiguity_;
  const SideTable<Value, uint32_t> uses_;
  const uint64_t other_bytes_;
  Substitution awaited_;
  size_t bulk_views_ = 0;
};

}  // namespace

void pipeline_loops(Module& module, const TileTarget& target, uint64_t other_bytes) {
  Pipeliner(module, target, other_bytes).run();
}

}  // namespace lanework::passes

// Software pipelining. A loop that stages what it loads gets a ring of *stages*, and each iteration starts
// the copies for a later one:
//
//   copy the tiles of the first `distance` iterations
//   loop { await this iteration's copies; barrier; copy those of iteration i + distance; the body }
//
// If there are stages to spare, an iteration's products also stay in flight through the start of the next.
#include <algorithm>
#include <set>

#include "passes/loops.h"
#include "passes/rewrite.h"
#include "passes/tile/fusion.h"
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

std::vector<const Inst*> exits_of(const Inst& loop) {
  std::vector<const Inst*> exits;
  walk(loop.blocks[0], [&](const Inst& inst) {
    if (inst.op == Op::Exit && inst.target == &loop) exits.push_back(&inst);
  });
  return exits;
}

/// Whether an instruction of a block, at any depth, comes before every one with the operation `op`.
bool precedes_all(const Block& block, const Inst& early, Op op) {
  bool has_passed_one = false;
  bool precedes = false;
  walk(block, [&](const Inst& inst) {
    precedes |= &inst == &early && !has_passed_one;
    has_passed_one |= inst.op == op;
  });
  return precedes;
}

/// The part of a loop's body that can run for any iteration at any time: it only computes on the induction
/// variables, and reads memory that never changes.
class Lookahead {
 public:
  explicit Lookahead(const Inst& loop) : loop_(loop) {
    const Block& body = loop.blocks[0];
    for (const Value* parameter : body.parameters) is_unknown_[parameter] = true;
    walk(body, [&](const Inst& inst) {
      for (const Value* result : inst.results) is_unknown_[result] = true;
    });
    for (const InductionVariable& variable : induction_variables(loop)) {
      if (variable.is_additive() && !is_tile(variable.parameter) && knows(variable.step))
        variables_.push_back(variable);
    }
    for (const InductionVariable& variable : variables_) is_unknown_[variable.parameter] = false;
    for (const Inst* inst : body.insts) {
      const bool reads_constants = TileAccess::is_one(*inst) && !TileAccess(*inst).is_atomic() &&
                                   TileAccess(*inst).buffer().is_invariant();
      if (!reads_constants && (!inst->is(kPure) || inst->op == Op::Mma || inst->op == Op::Join)) continue;
      if (!std::ranges::all_of(inst->operands,
                               [&](const Value* value) { return is_token(value) || knows(value); }))
        continue;
      is_unknown_[inst->result()] = false;
      slice_.push_back(inst);
    }
    const std::vector<ExitTest> tests = exit_tests(loop);
    // An iteration that leaves by a later test still needs its tiles.
    if (!tests.empty() && knows(tests[0].branch->operands[0]) &&
        precedes_all(body, *tests[0].branch, Op::StageTile))
      test_ = tests[0];
  }

  /// Whether it may gather for an iteration that never runs. Unlike a view, a gather has no edge to stop at.
  bool may_overrun() const {
    const bool knows_the_end = test_ && exits_of(loop_).size() == 1;
    return !knows_the_end &&
           std::ranges::any_of(slice_, [](const Inst* inst) { return inst->op == Op::Gather; });
  }

  bool knows(const Value* value) const { return !is_unknown_[value]; }

  /// Computes what is known of the iteration `distance` after the current one, or else after the first.
  /// `use` gets a builder whose code is skipped if that iteration is sure not to run.
  void emit(Builder& builder, Value* distance, bool is_in_loop,
            const std::function<void(Builder&, const Substitution&)>& use) const {
    Cloner cloner(builder.module());
    for (const InductionVariable& variable : variables_) {
      Value* change =
          builder.binary(Op::Mul, variable.step, builder.convert(distance, variable.step->scalar()));
      Value* start = is_in_loop ? variable.parameter : loop_.operands[variable.index];
      cloner.values.set(variable.parameter, builder.binary(variable.op, start, change));
    }
    Value* no_order = builder.emit(Op::Join, token_type(), {});
    for (const Inst* inst : slice_) {
      if (Inst* copy = cloner.copy_shell(*inst, builder.block()); TileAccess::is_one(*copy))
        copy->operands[1] = no_order;
    }
    if (!test_) return use(builder, cloner.values);
    Inst* guard = builder.if_(cloner.values(test_->branch->operands[0]));
    Builder inside = builder.in(guard->blocks[test_->goes_on ? 0 : 1]);
    use(inside, cloner.values);
    for (Block& side : guard->blocks) builder.in(side).exit(guard);
  }

 private:
  const Inst& loop_;
  SideTable<Value, bool> is_unknown_;
  std::vector<InductionVariable> variables_;
  std::vector<const Inst*> slice_;
  std::optional<ExitTest> test_;
};

uint64_t bytes_reserved(const Value* place) { return place->def->operands[0]->bits(); }

class Pipeliner {
 public:
  Pipeliner(Module& module, const TileTarget& target, uint64_t other_bytes)
      : module_(module),
        target_(target),
        survey_(module, target),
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
    // A second workgroup on the multiprocessor works while the first waits, starts or ends.
    const uint64_t if_shared = stages_in((target_.most_shared_bytes - kReservedForABlock) / 2);
    return survey_.leaves_room_for_another() && if_shared >= 3 ? if_shared
                                                               : stages_in(target_.most_shared_bytes);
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
    const std::vector<const Inst*> exits = exits_of(loop);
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
    const uint32_t stages = copies.empty() ? 0 : choose_stages(stage_bytes, taken);
    if (stages < 2) return false;
    const std::vector<size_t> sums = stages >= 4 ? leave_in_flight(loop, copies) : std::vector<size_t>();
    const bool is_in_flight = !sums.empty();
    const uint32_t distance = stages - (is_in_flight ? 2 : 1);

    Value* ring = builder.emit(Op::Reserve, scalar_type(Scalar::U32), {builder.u32(stages * stage_bytes)});
    const auto places_in = [&](Builder& at, Value* stage) {
      Values places{at.binary(Op::Add, at.binary(Op::Mul, stage, at.u32(stage_bytes)), ring)};
      for (const Inst* copy : copies)
        places.push_back(at.binary(Op::Add, places.back(), at.u32(bytes_reserved(copy->operands[0]))));
      return places;
    };
    const auto start_copies = [&](Builder& at, Value* stage, Value* ahead, bool is_in_loop) {
      lookahead.emit(at, ahead, is_in_loop, [&](Builder& inside, const Substitution& values) {
        const Values places = places_in(inside, stage);
        for (size_t i = 0; i < copies.size(); ++i)
          inside.append(Op::StageTile, {places[i], values(copies[i]->operands[1])})->is_async = true;
      });
      at.append(Op::CommitCopies);
    };
    counted_loop(builder, builder.u32(0), distance, 1,
                 [&](Builder& at, Value* stage) { start_copies(at, stage, stage, false); });
    builder.block().insts.back()->unrolling = Unrolling::Disabled;

    // NVIDIA's assembler serialises the products unless their first sums are fixed before the loop's first
    // test.
    for (const size_t i : sums)
      loop.operands[i] = builder.emit(Op::AwaitTile, loop.operands[i]->type, {awaited_(loop.operands[i])});
    loop.operands.push_back(builder.u32(0));
    Value* stage = module_.add_parameter(body, scalar_type(Scalar::U32), &loop);
    stage->name = "stage";
    const auto stage_after = [&](Builder& at, uint32_t count) {
      Value* sum = at.binary(Op::Add, stage, at.u32(count));
      return at.binary(Op::Min, sum, at.binary(Op::Sub, sum, at.u32(stages)));
    };
    const auto prefetch = [&](Builder& at) {
      start_copies(at, stage_after(at, distance), at.u32(distance), true);
    };
    Inst* cover = is_in_flight ? nullptr : first_awaited_product(body, *copies[0]);
    Substitution places;
    rebuild(module_, body, [&](Inst& inst, Builder& at) {
      if (&inst == copies[0]->operands[0]->def) {
        at.append(Op::AwaitCopies, {at.u32(distance - 1)});
        at.append(Op::StagingFence);
        at.append(Op::WorkgroupBarrier);
        if (!cover) prefetch(at);
        const Values current = places_in(at, stage);
        for (size_t i = 0; i < copies.size(); ++i) places.set(copies[i]->operands[0], current[i]);
      }
      if (std::ranges::any_of(
              copies, [&](const Inst* copy) { return &inst == copy || &inst == copy->operands[0]->def; }))
        return;
      if (inst.op == Op::Repeat && is_in_flight) at.append(Op::AwaitEarlier);
      if (inst.op == Op::Repeat) inst.operands.push_back(stage_after(at, 1));
      places.apply(inst.operands);
      keep(inst, at);
      if (&inst != cover) return;
      inst.is_async = true;
      prefetch(at);
      awaited_.set(inst.result(), at.emit(Op::AwaitTile, inst.result()->type, {inst.result()}));
    });
    keep(loop, builder);
    builder.append(Op::AwaitCopies, {builder.u32(0)});
    for (const size_t i : sums) {
      const Values given = exits_of(loop)[0]->operands;
      Value* result = loop.results[std::ranges::find(given, body.parameters[i]) - given.begin()];
      awaited_.set(result, builder.emit(Op::AwaitTile, result->type, {result}));
    }
    return true;
  }

  Module& module_;
  const TileTarget& target_;
  const ProductSurvey survey_;
  const SideTable<Value, uint32_t> uses_;
  const uint64_t other_bytes_;
  Substitution awaited_;
};

}  // namespace

void pipeline_loops(Module& module, const TileTarget& target, uint64_t other_bytes) {
  Pipeliner(module, target, other_bytes).run();
}

}  // namespace lanework::passes

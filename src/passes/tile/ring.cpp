#include "passes/tile/ring.h"

#include "passes/tile/bulk_copies.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The remainder of a number that is under twice the divisor.
Value* wrapped(Builder& at, Value* number, uint32_t divisor) {
  return at.binary(Op::Min, number, at.binary(Op::Sub, number, at.u32(divisor)));
}

/// Every thread copies a part of each tile. One barrier in `await` also releases the last stage.
class CooperativeRing final : public Ring {
 public:
  CooperativeRing(Builder& at, Shape shape) : Ring(at, std::move(shape), extra_bytes(false)) {}

  Value* turn_after(Builder& at, Value* turn, uint32_t count) const override {
    return wrapped(at, at.binary(Op::Add, turn, at.u32(count)), shape_.stages);
  }

  void release(Builder& /*at*/, Value* /*turn*/) const override {}

  void fill(Builder& at, Value* turn, const Lookahead& lookahead, Value* ahead,
            bool is_in_loop) const override {
    start_copies(at, turn, lookahead, ahead, is_in_loop, nullptr);
    at.append(Op::CommitCopies);
  }

  void await(Builder& at, Value* /*turn*/, uint32_t later) const override {
    at.append(Op::AwaitCopies, {at.u32(later)});
    at.append(Op::StagingFence);
    at.append(Op::WorkgroupBarrier);
  }

  void close(Builder& at, Inst& /*loop*/, Value* /*turn*/, uint32_t /*count*/) const override {
    at.append(Op::AwaitCopies, {at.u32(0)});
  }

 private:
  Value* stage(Builder& /*at*/, Value* turn) const override { return turn; }
};

/// Each stage has a pair of barriers, which follow the stages. Its turns go through two laps.
class BulkRing final : public Ring {
 public:
  BulkRing(Builder& at, Shape shape) : Ring(at, std::move(shape), extra_bytes(true)) {
    at.append(Op::OpenRing, {barriers(at, at.u32(0)), at.u32(shape_.stages)});
  }

  Value* turn_after(Builder& at, Value* turn, uint32_t count) const override {
    return wrapped(at, at.binary(Op::Add, turn, at.u32(count)), 2 * shape_.stages);
  }

  void release(Builder& at, Value* turn) const override { at.append(Op::ReleaseStage, {barriers(at, turn)}); }

  void fill(Builder& at, Value* turn, const Lookahead& lookahead, Value* ahead,
            bool is_in_loop) const override {
    Value* own = barriers(at, turn);
    at.append(Op::ClaimStage, {own, lap(at, turn)});
    start_copies(at, turn, lookahead, ahead, is_in_loop, own);
    at.append(Op::CommitStage, {own});
  }

  void await(Builder& at, Value* turn, uint32_t /*later*/) const override {
    at.append(Op::AwaitStage, {barriers(at, turn), lap(at, turn)});
  }

  void close(Builder& at, Inst& loop, Value* turn, uint32_t count) const override {
    for (Inst* exit : exits_of(loop)) exit->operands.push_back(turn);
    Value* last = at.module().add_result(&loop, turn->type);
    counted_loop(at, at.u32(0), count, 1, [&](Builder& inside, Value* i) {
      await(inside, wrapped(inside, inside.binary(Op::Add, last, i), 2 * shape_.stages), 0);
    });
    at.block().insts.back()->unrolling = Unrolling::Disabled;
    at.append(Op::CloseRing, {barriers(at, at.u32(0)), at.u32(shape_.stages)});
  }

 private:
  Value* stage(Builder& at, Value* turn) const override { return wrapped(at, turn, shape_.stages); }
  Value* lap(Builder& at, Value* turn) const {
    return at.convert(at.binary(Op::Le, at.u32(shape_.stages), turn), Scalar::U32);
  }
  Value* barriers(Builder& at, Value* turn) const {
    return at.binary(Op::Add, at.binary(Op::Mul, stage(at, turn), at.u32(kStageBarrierBytes)),
                     at.binary(Op::Add, place_, at.u32(shape_.stages * shape_.stage_bytes)));
  }
};

}  // namespace

std::unique_ptr<Ring> Ring::open(Builder& at, Shape shape, bool is_bulk) {
  if (is_bulk) return std::make_unique<BulkRing>(at, std::move(shape));
  return std::make_unique<CooperativeRing>(at, std::move(shape));
}

uint64_t Ring::extra_bytes(bool is_bulk) { return is_bulk ? kStagingAlignment : 0; }

Ring::Ring(Builder& at, Shape shape, uint64_t extra_bytes)
    : shape_(std::move(shape)),
      place_(at.emit(Op::Reserve, scalar_type(Scalar::U32),
                     {at.u32(uint64_t{shape_.stages} * shape_.stage_bytes + extra_bytes)})) {}

Values Ring::places(Builder& at, Value* turn) const {
  Values all{at.binary(Op::Add, at.binary(Op::Mul, stage(at, turn), at.u32(shape_.stage_bytes)), place_)};
  for (const Inst* copy : shape_.copies)
    all.push_back(at.binary(Op::Add, all.back(), at.u32(bytes_reserved(copy->operands[0]))));
  return all;
}

void Ring::start_copies(Builder& at, Value* turn, const Lookahead& lookahead, Value* ahead, bool is_in_loop,
                        Value* barriers) const {
  lookahead.emit(at, ahead, is_in_loop, [&](Builder& inside, const Substitution& values) {
    const Values to = places(inside, turn);
    for (size_t i = 0; i < shape_.copies.size(); ++i) {
      Inst* copy = inside.append(Op::StageTile, {to[i], values(shape_.copies[i]->operands[1])});
      copy->is_async = true;
      if (barriers) copy->operands.push_back(barriers);
    }
  });
}

}  // namespace lanework::passes

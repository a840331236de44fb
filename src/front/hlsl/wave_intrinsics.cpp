#include "front/hlsl/intrinsics.h"

namespace lanework::hlsl {
namespace {

using ir::Op;

Value lane_input(Emitter& emit, ir::Input input) {
  return {emit.types.numeric(Scalar::U32), emit.builder.input(input), emit.span()};
}

Value lane_index(Call& call) { return lane_input(call.emit, ir::Input::SubgroupInvocationId); }
Value lane_count(Call& call) { return lane_input(call.emit, ir::Input::SubgroupSize); }

Value is_first(Call& call) {
  return call.emit.apply(Op::SubgroupElect, call.emit.types.numeric(Scalar::Bool), {});
}

Value predicate(Call& call) { return input_as(call, 0, Scalar::Bool); }

Value vote(Call& call) {
  const Value test = predicate(call);
  return call.emit.apply(call.intrinsic.op, test.type, {test});
}

Value ballot(Call& call) {
  return call.emit.apply(Op::SubgroupBallot, call.emit.types.vector(Scalar::U32, 4), {predicate(call)});
}

Value count_true(Call& call) {
  const Value one = call.emit.with_base(predicate(call), Scalar::U32);
  return call.emit.apply(call.intrinsic.op, one.type, {one});
}

/// The type in which a scalar travels between lanes.
Scalar carrier_of(Scalar scalar) {
  return scalar == Scalar::Bool ? Scalar::U32 : is_float(scalar) ? scalar : widened(scalar);
}

Value combine(Call& call) {
  const Scalar base = unify(call, ir::info(call.intrinsic.op).domain | ir::kInts)->base;
  const Value x = call.emit.with_base(call.inputs[0], carrier_of(base));
  return call.emit.with_base(call.emit.apply(call.intrinsic.op, x.type, {x}), base);
}

/// The first input of another lane.
Value exchange(Call& call, Op op, const Values& lane = {}) {
  Emitter& emit = call.emit;
  Emitter::require_number(call.inputs[0], call.intrinsic.name);
  const Value given = emit.concrete(call.inputs[0]);
  Values operands{emit.with_base(given, carrier_of(given.base()))};
  operands.insert(operands.end(), lane.begin(), lane.end());
  return emit.with_base(emit.apply(op, operands[0].type, operands), given.base());
}

Value read_fixed(Call& call) { return exchange(call, call.intrinsic.op); }

Value read_lane(Call& call) { return exchange(call, Op::SubgroupShuffle, {input_as(call, 1, Scalar::U32)}); }

Value read_in_quad(Call& call) {
  Emitter& emit = call.emit;
  const Value lane = input_as(call, 1, Scalar::U32);
  if (lane.is_constant() && lane.ir->bits() < 4) return exchange(call, Op::QuadBroadcast, {lane});
  ir::Value* quad = emit.apply(Op::And, lane_index(call).ir, ~3U);
  return exchange(call, Op::SubgroupShuffle,
                  {{lane.type, emit.builder.binary(Op::Or, quad, emit.apply(Op::And, lane.ir, 3))}});
}

Value vote_in_quad(Call& call) {
  Value verdict = predicate(call);
  for (const Op swap : {Op::QuadSwapX, Op::QuadSwapY}) {
    call.inputs[0] = verdict;
    verdict = call.emit.apply(call.intrinsic.op, verdict.type, {verdict, exchange(call, swap)});
  }
  return verdict;
}

Value all_equal(Call& call) {
  Emitter& emit = call.emit;
  const Value first = exchange(call, Op::SubgroupBroadcastFirst);
  const Value agrees =
      emit.with_base(emit.binary(Op::Eq, call.intrinsic.name, call.inputs[0], first), Scalar::U32);
  return emit.with_base(emit.apply(Op::SubgroupAnd, agrees.type, {agrees}), Scalar::Bool);
}

constexpr Intrinsic kIntrinsics[] = {
    {.name = "WaveGetLaneIndex", .lower = lane_index, .inputs = 0},
    {.name = "WaveGetLaneCount", .lower = lane_count, .inputs = 0},
    {.name = "WaveIsFirstLane", .lower = is_first, .inputs = 0},
    {"WaveActiveAnyTrue", vote, Op::SubgroupAny},
    {"WaveActiveAllTrue", vote, Op::SubgroupAll},
    {"WaveActiveAllEqual", all_equal},
    {"WaveActiveBallot", ballot},
    {"WaveActiveCountBits", count_true, Op::SubgroupAdd},
    {"WaveActiveSum", combine, Op::SubgroupAdd},
    {"WaveActiveProduct", combine, Op::SubgroupMul},
    {"WaveActiveMin", combine, Op::SubgroupMin},
    {"WaveActiveMax", combine, Op::SubgroupMax},
    {"WaveActiveBitAnd", combine, Op::SubgroupAnd},
    {"WaveActiveBitOr", combine, Op::SubgroupOr},
    {"WaveActiveBitXor", combine, Op::SubgroupXor},
    {"WavePrefixSum", combine, Op::SubgroupExclusiveAdd},
    {"WavePrefixProduct", combine, Op::SubgroupExclusiveMul},
    {"WavePrefixCountBits", count_true, Op::SubgroupExclusiveAdd},
    {"WaveReadLaneFirst", read_fixed, Op::SubgroupBroadcastFirst},
    {"WaveReadLaneAt", read_lane, Op::SubgroupShuffle, 2},
    {"QuadReadAcrossX", read_fixed, Op::QuadSwapX},
    {"QuadReadAcrossY", read_fixed, Op::QuadSwapY},
    {"QuadReadAcrossDiagonal", read_fixed, Op::QuadSwapDiagonal},
    {"QuadReadLaneAt", read_in_quad, Op::QuadBroadcast, 2},
    {"QuadAny", vote_in_quad, Op::Or},
    {"QuadAll", vote_in_quad, Op::And},
};

}  // namespace

std::span<const Intrinsic> wave_intrinsics() { return kIntrinsics; }

}  // namespace lanework::hlsl

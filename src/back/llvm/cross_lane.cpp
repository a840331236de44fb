#include "back/llvm/cross_lane.h"

#include <cmath>

#include "back/llvm/primitives.h"
#include "base/error.h"
#include "ir/evaluate.h"

namespace lanework::llvm {
namespace {

using ir::Op;

Val identity(Op op, Scalar scalar, Ty type) {
  return constant(type, static_cast<int64_t>(ir::identity_of(op, scalar)));
}

template <typename Source>
std::vector<int> lanes_from(uint32_t count, Source source) {
  std::vector<int> lanes(count);
  for (uint32_t i = 0; i < count; ++i) lanes[i] = static_cast<int>(source(i));
  return lanes;
}

Val shuffle(Code& code, GangValues& values, const Mask& mask, const ir::Inst& inst) {
  const uint32_t lanes = values.lanes();
  const ir::Value* source = inst.operands[1];
  const Val given = values.vector(inst.operands[0]);
  const Val vector = mask.blend(given, zero(given.type));
  const passes::Shapes& shapes = values.shapes();
  if (shapes.is_uniform(source)) {
    const Val lane = values.scalar(source);
    const Val picked = code.extract(vector, code.binary("and", lane, lanes - 1));
    return code.select(code.compare("ult", lane, lanes), picked, zero(picked.type));
  }

  bool is_fixed = !shapes.of(source).is_varying() && !shapes.of(source).guarded;
  for (uint32_t i = 0; is_fixed && i < lanes; ++i) is_fixed = shapes.range(source, i).is_constant();
  if (is_fixed) {
    return code.shuffle(vector, zero(vector.type), lanes_from(lanes, [&](uint32_t i) {
                          return std::min<Integer>(shapes.range(source, i).low, lanes);
                        }));
  }

  // Gather from a stack copy of the vector. Out-of-range lanes are clamped to a zero after its last element.
  const Ty element = vector.type.scalar();
  const Val table = code.spill_area(element.times(2 * lanes), 0);
  code.store(vector, table);
  code.store(zero(element), code.offset(table, vector.type.bytes()));
  const Val indices = code.intrinsic("umin", {values.vector(source), constant(kI32.times(lanes), lanes)});
  return code.gather(element, code.value(kPtr.times(lanes), "getelementptr {}, {}, {}", element.text(),
                                         table.typed(), indices.typed()));
}

void ballot(Code& code, GangValues& values, const Mask& mask, const ir::Inst& inst) {
  const Val votes = values.bits(inst.operands[0]);
  const Val wide = code.cast("zext", code.binary("and", votes, mask.bits()), Ty::integer(128));
  for (uint32_t i = 0; i < inst.results.size(); ++i) {
    values.define(inst.results[i], code.cast("trunc", code.binary("lshr", wide, 32 * i), kI32));
  }
}

Val operation(Code& code, GangValues& values, const Mask& mask, const ir::Inst& inst) {
  const Scalar scalar = inst.result()->scalar();
  const Val active = mask.bits();
  switch (inst.op) {
    case Op::SubgroupAll:
      return code.compare("eq", code.binary("and", values.bits(inst.operands[0]), active), active);
    case Op::SubgroupAny:
      return code.compare("ne", code.binary("and", values.bits(inst.operands[0]), active), 0);
    case Op::SubgroupElect:
      return code.cast("bitcast", code.binary("and", active, code.binary("sub", zero(active.type), active)),
                       kI1.times(values.lanes()));
    case Op::SubgroupBroadcastFirst: {
      const Val vector = values.vector(inst.operands[0]);
      return code.extract(vector, mask.first_active());
    }
    case Op::SubgroupShuffle: return shuffle(code, values, mask, inst);
    default: break;
  }
  const std::optional<Op> combiner = ir::combiner_of(inst.op);
  if (!combiner) internal_error("a subgroup operation was not lowered");
  const Val vector = values.vector(inst.operands[0]);
  if (inst.op < Op::SubgroupInclusiveAdd) return reduce(code, mask, *combiner, scalar, vector);
  return scan(code, mask, *combiner, scalar, vector, inst.op < Op::SubgroupExclusiveAdd);
}

}  // namespace

Val reduce(Code& code, const Mask& mask, Op op, Scalar scalar, const Val& vector) {
  Val partial = mask.blend(vector, identity(op, scalar, vector.type));
  for (uint32_t half = vector.type.lanes / 2; half > 0; half /= 2) {
    partial =
        emit_primitive(code, op, scalar, scalar,
                       {code.shuffle(partial, {}, lanes_from(half, [](uint32_t i) { return i; })),
                        code.shuffle(partial, {}, lanes_from(half, [&](uint32_t i) { return half + i; }))});
  }
  return code.extract(partial, 0);
}

Val scan(Code& code, const Mask& mask, Op op, Scalar scalar, const Val& vector, bool inclusive) {
  const uint32_t lanes = vector.type.lanes;
  const Val neutral = identity(op, scalar, vector.type);
  const auto moved_up = [&](const Val& from, uint32_t distance) {
    return code.shuffle(neutral, from, lanes_from(lanes, [&](uint32_t i) { return lanes + i - distance; }));
  };
  Val partial = mask.blend(vector, neutral);
  for (uint32_t distance = 1; distance < lanes; distance *= 2) {
    partial = emit_primitive(code, op, scalar, scalar, {moved_up(partial, distance), partial});
  }
  return inclusive ? partial : moved_up(partial, 1);
}

void emit_subgroup_operation(Code& code, GangValues& values, const Mask& mask, const ir::Inst& inst) {
  if (inst.op == Op::SubgroupBallot) return ballot(code, values, mask, inst);
  values.define(inst.result(), operation(code, values, mask, inst));
}

}  // namespace lanework::llvm

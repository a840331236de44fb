#include "passes/hlsl/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kLargestWave = 128;

Value* lane_read_by(const Inst& inst, Builder& builder) {
  Value* given = builder.convert(inst.operands[1], Scalar::U32);
  if (inst.op == Op::SubgroupShuffle || inst.op == Op::SubgroupBroadcast || inst.op == Op::QuadBroadcast)
    return given;
  Value* own = builder.input(Input::SubgroupInvocationId);
  if (inst.op == Op::SubgroupShuffleXor) return builder.binary(Op::Xor, own, given);
  // A huge distance must not wrap back into range.
  Value* distance = builder.binary(Op::Min, given, builder.u32(kLargestWave));
  return builder.binary(inst.op == Op::SubgroupShuffleUp ? Op::Sub : Op::Add, own, distance);
}

}  // namespace

void match_waves(Module& module) {
  replace_all(module, [](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (!inst.is(kSubgroup) || inst.operands.empty()) return std::nullopt;
    Value* value = inst.operands[0];
    const Type* type = value->type;
    switch (inst.op) {
      case Op::SubgroupAnd:
      case Op::SubgroupOr:
      case Op::SubgroupXor: {
        Value* bits = builder.convert(value, unsigned_of(type->scalar));
        return builder.convert(builder.emit(inst.op, bits->type, {bits}), type->scalar);
      }
      case Op::SubgroupInclusiveAdd:
        return builder.binary(Op::Add, builder.emit(Op::SubgroupExclusiveAdd, type, {value}), value);
      case Op::SubgroupInclusiveMul:
        return builder.binary(Op::Mul, builder.emit(Op::SubgroupExclusiveMul, type, {value}), value);
      default:
        if (inst.operands.size() == 1) return std::nullopt;
        return builder.emit(inst.op == Op::QuadBroadcast ? inst.op : Op::SubgroupShuffle, type,
                            {value, lane_read_by(inst, builder)});
    }
  });
}

}  // namespace lanework::passes

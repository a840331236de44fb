#include "passes/cpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

void fuse_multiply_add(Module& module) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    const bool is_sum = (inst.op == Op::Add || inst.op == Op::Sub) &&
                        contains(scalar_set(Scalar::F32, Scalar::F64), inst.result()->scalar());
    for (size_t side = 0; is_sum && side < 2; ++side) {
      const Inst* product = inst.operands[side]->made_by(Op::Mul);
      if (!product || uses[product->result()] != 1) continue;
      Values operands{product->operands[0], product->operands[1], inst.operands[1 - side]};
      if (inst.op == Op::Sub) {
        Value*& subtracted = operands[side == 0 ? 2 : 0];
        subtracted = builder.emit(Op::Neg, subtracted->type, {subtracted});
      }
      inst.op = Op::Fma;
      inst.operands = std::move(operands);
      break;
    }
    keep(inst, builder);
  });
}

}  // namespace lanework::passes

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

void make_coherent_accesses_atomic(Module& module) {
  Substitution values;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    values.apply(inst.operands);
    const bool is_plain = inst.op == Op::Read || inst.op == Op::Write;
    if (!is_plain || !inst.place.variable->is_coherent) return keep(inst, builder);
    const std::span<Value* const> scalars = scalars_of(inst);
    const uint32_t size = size_of(scalars[0]->scalar());
    if (size < 4) return keep(inst, builder);
    const Type* word = scalar_type(size == 8 ? Scalar::U64 : Scalar::U32);
    const auto cast = [&](Value* value, const Type* to) {
      return value->type == to ? value : builder.emit(Op::Bitcast, to, {value});
    };
    for (size_t i = 0; i < scalars.size(); ++i) {
      Values operands{inst.operands[0], inst.operands[1]};
      if (inst.op == Op::Write) operands.push_back(cast(scalars[i], word));
      Inst* atomic = builder.append(inst.op == Op::Read ? Op::AtomicLoad : Op::AtomicStore, operands);
      atomic->place = inst.place;
      atomic->place.displacement += static_cast<int64_t>(i * size);
      if (inst.op == Op::Read)
        values.set(scalars[i], cast(module.add_result(atomic, word), scalars[i]->type));
    }
  });
}

}  // namespace lanework::passes

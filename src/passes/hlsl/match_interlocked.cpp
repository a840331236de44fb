#include "passes/hlsl/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

void match_interlocked(Module& module) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  replace_all(module, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (!inst.is(kAtomic)) return std::nullopt;
    const Type* type = type_of_atomic(inst);
    Op op = inst.op;
    Values operands = inst.operands;
    if (op == Op::AtomicLoad) {
      op = Op::AtomicOr;
      operands.push_back(builder.zero(type));
    } else if (op == Op::AtomicStore) {
      op = Op::AtomicExchange;
    } else if (op == Op::AtomicSub) {
      op = Op::AtomicAdd;
      operands.back() = builder.binary(Op::Sub, builder.zero(type), operands.back());
    }
    const bool is_wanted = !inst.results.empty() && uses[inst.result()] != 0;
    if (is_wanted || op == Op::AtomicExchange || op == Op::AtomicCompareExchange)
      operands.push_back(builder.declare(type, "old"));
    builder.append(op, operands);
    return is_wanted ? builder.load(operands.back()) : nullptr;
  });
}

}  // namespace lanework::passes

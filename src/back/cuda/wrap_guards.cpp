#include "back/cuda/wrap_guards.h"

#include <algorithm>

namespace lanework::cuda {
namespace {

using ir::Op;
using ir::Value;

/// A value, as another plus a constant.
struct Sum {
  const Value* base = nullptr;
  uint32_t offset = 0;
};

Sum split(const Value* value) {
  constexpr int kLongestChain = 16;
  Sum sum{value};
  for (int i = 0; i < kLongestChain && sum.base->kind == Value::Kind::Result; ++i) {
    const ir::Inst& inst = *sum.base->def;
    if (inst.op == Op::Add && inst.operands[1]->is_constant()) {
      sum.offset += inst.operands[1]->bits();
    } else if (inst.op != Op::Bitcast || !ir::is_integer(inst.operands[0]->scalar())) {
      break;
    }
    sum.base = inst.operands[0];
  }
  return sum;
}

/// Whether `counter` follows a loop's parameter, and `bound` is near its start without lying ahead of it.
bool is_wrap_guard(const Sum& counter, const Sum& bound) {
  if (counter.base->kind != Value::Kind::Parameter) return false;
  const ir::Inst& loop = *counter.base->def;
  const ir::Block& body = loop.blocks[0];
  const size_t index = std::ranges::find(body.parameters, counter.base) - body.parameters.begin();
  const Sum start = split(loop.operands[index]);
  if (body.terminator()->op != Op::Repeat || start.base != bound.base || start.base->is_constant())
    return false;

  const Sum next = split(body.terminator()->operands[index]);
  const int64_t distance = static_cast<int32_t>(bound.offset - start.offset - counter.offset);
  return next.base != counter.base || distance * static_cast<int32_t>(next.offset) <= 0;
}

}  // namespace

ir::SideTable<Value, bool> counters_with_wrap_guards(const ir::Module& module) {
  ir::SideTable<Value, bool> found;
  ir::walk(module.entry().body, [&](const ir::Inst& inst) {
    if ((inst.op != Op::Lt && inst.op != Op::Le) || !ir::is_integer(inst.operands[0]->scalar())) return;
    const Sum left = split(inst.operands[0]);
    const Sum right = split(inst.operands[1]);
    if (is_wrap_guard(left, right)) found[left.base] = true;
    if (is_wrap_guard(right, left)) found[right.base] = true;
  });
  return found;
}

}  // namespace lanework::cuda

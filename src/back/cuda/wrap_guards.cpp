#include "back/cuda/wrap_guards.h"

#include <algorithm>

#include "passes/affine.h"
#include "passes/loops.h"

namespace lanework::cuda {
namespace {

using ir::Op;
using ir::Value;

using passes::as_offset;
using passes::Offset;

/// Whether `counter` is a loop parameter plus a constant, and `bound` is that parameter's initial value plus
/// a constant, and is not known to lie ahead in the direction of the step.
bool is_wrap_guard(const Offset& counter, const Offset& bound) {
  if (counter.root->kind != Value::Kind::Parameter) return false;
  const ir::Inst& loop = *counter.root->def;
  const ir::Block& body = loop.blocks[0];
  const size_t index = std::ranges::find(body.parameters, counter.root) - body.parameters.begin();
  const Offset start = as_offset(loop.operands[index]);
  if (body.terminator()->op != Op::Repeat || start.root != bound.root || start.root->is_constant())
    return false;
  const Offset next = as_offset(body.terminator()->operands[index]);
  const Scalar scalar = integer_of(bits_in(counter.root->scalar()), true);
  const Integer distance =
      to_integer(scalar, wrap_to(scalar, Integer{bound.addend} - start.addend - counter.addend));
  return next.root != counter.root || distance * next.addend <= 0;
}

}  // namespace

ir::SideTable<Value, bool> counters_with_wrap_guards(const ir::Module& module) {
  ir::SideTable<Value, bool> found;
  ir::walk(module.entry().body, [&](const ir::Inst& inst) {
    const auto order = is_comparison(inst.op) ? passes::order_of(inst.result(), true) : std::nullopt;
    if (!order) return;
    const Offset left = as_offset(order->lesser);
    const Offset right = as_offset(order->greater);
    if (is_wrap_guard(left, right)) found[left.root] = true;
    if (is_wrap_guard(right, left)) found[right.root] = true;
  });
  return found;
}

}  // namespace lanework::cuda

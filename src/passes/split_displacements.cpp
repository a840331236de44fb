#include <cstdlib>

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepest = 8;
// An index in bounds is far below 2^31, so moved by less than this it still fits an i32.
constexpr int64_t kLargestMove = 1 << 24;

bool is_linear(const Value* value) {
  if (value->kind != Value::Kind::Result) return false;
  const Inst& inst = *value->def;
  return inst.op == Op::Add || inst.op == Op::Sub ||
         (inst.op == Op::Mul && inst.operands[1]->is_constant()) ||
         (inst.op == Op::Bitcast && is_integer(inst.operands[0]->scalar()));
}

/// The constant term of a value, modulo 2^32.
uint32_t constant_term(const Value* value, uint32_t depth) {
  if (value->is_constant()) return value->bits();
  if (depth == kDeepest || !is_linear(value)) return 0;
  const Inst& inst = *value->def;
  const uint32_t left = constant_term(inst.operands[0], depth + 1);
  if (inst.op == Op::Bitcast) return left;
  const uint32_t right = constant_term(inst.operands[1], depth + 1);
  return inst.op == Op::Add ? left + right : inst.op == Op::Sub ? left - right : left * right;
}

Value* without_constant_term(Value* value, uint32_t depth, Builder& builder) {
  if (value->is_constant()) return builder.zero(value->type);
  if (constant_term(value, depth) == 0) return value;
  const Inst& inst = *value->def;
  Values operands = inst.operands;
  operands[0] = without_constant_term(operands[0], depth + 1, builder);
  if (inst.op == Op::Add || inst.op == Op::Sub)
    operands[1] = without_constant_term(operands[1], depth + 1, builder);
  return builder.emit(inst.op, value->type, std::move(operands));
}

/// A buffer's check is simpler if it is of the index itself, and the index of an f16 may be near 2^31.
bool can_split(const Inst& inst, bool even_if_checked) {
  if (!inst.place.variable || inst.operands.empty() || inst.operands[0]->is_constant()) return false;
  return !inst.place.variable->is_buffer() ||
         ((even_if_checked || inst.operands[1]->is_constant()) && inst.place.scale >= 4);
}

}  // namespace

void split_displacements(Module& module, bool even_if_checked) {
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    if (can_split(inst, even_if_checked)) {
      Value*& index = inst.operands[0];
      const int64_t move = static_cast<int32_t>(constant_term(index, 0));
      if (move != 0 && std::abs(move) < kLargestMove) {
        index = without_constant_term(index, 0, builder);
        inst.place.displacement += move * inst.place.scale;
      }
      index = builder.convert(index, Scalar::I32);
    }
    keep(inst, builder);
  });
}

}  // namespace lanework::passes

#include "passes/affine.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kMostOpened = 48;
constexpr uint32_t kDeepestConstant = 8;

int64_t as_signed(Scalar scalar, Bits bits) {
  return static_cast<int64_t>(to_integer(integer_of(bits_in(scalar), true), bits & all_ones(scalar)));
}

Offset split_off_constant(Value* value, Builder& builder, uint32_t depth) {
  if (value->is_constant()) return {builder.zero(value->type), as_signed(value->scalar(), value->bits())};
  if (depth == kDeepestConstant || !is_affine_operation(value)) return {value};
  const Inst& inst = *value->def;
  if (inst.op == Op::Mul && !inst.operands[1]->is_constant()) return {value};
  Values operands = inst.operands;
  const Offset left = split_off_constant(operands[0], builder, depth + 1);
  operands[0] = left.root;
  Bits addend = left.addend;
  if (inst.op == Op::Mul) {
    addend *= operands[1]->bits();
  } else if (inst.op != Op::Bitcast) {
    const Offset right = split_off_constant(operands[1], builder, depth + 1);
    operands[1] = right.root;
    addend += inst.op == Op::Add ? right.addend : -right.addend;
  }
  const int64_t total = as_signed(value->scalar(), addend);
  return {total == 0 ? value : builder.emit(inst.op, value->type, std::move(operands)), total};
}

class Decomposer {
 public:
  explicit Decomposer(const AffineForm::Rules& rules) : rules_(rules) {}

  AffineForm form;

  /// Adds `value * scale` to the form.
  void add(Value* value, AffineForm::Term scale) {
    value = without_casts(value);
    if (value->is_constant()) {
      scale.coefficient *= static_cast<uint32_t>(value->bits());
      if (!scale.factors.empty()) return form.terms.push_back(std::move(scale));
      form.constant += scale.coefficient;
    } else if (!is_affine_operation(value) || ++opened_ > kMostOpened || !rules_.may_open(*value->def) ||
               !open(*value->def, scale)) {
      scale.factors.insert(scale.factors.begin(), value);
      form.terms.push_back(std::move(scale));
    }
  }

 private:
  bool open(const Inst& inst, AffineForm::Term scale) {
    if (inst.op != Op::Mul) {
      add(inst.operands[0], scale);
      if (inst.op == Op::Sub) scale.coefficient = 0 - scale.coefficient;
      add(inst.operands[1], std::move(scale));
      return true;
    }
    for (const size_t side : {1, 0}) {
      Value* by = inst.operands[side];
      if (by->is_constant()) {
        scale.coefficient *= static_cast<uint32_t>(by->bits());
      } else if (rules_.is_scale(by)) {
        scale.factors.push_back(by);
      } else {
        continue;
      }
      add(inst.operands[1 - side], std::move(scale));
      return true;
    }
    return false;
  }

  const AffineForm::Rules& rules_;
  uint32_t opened_ = 0;
};

}  // namespace

Value* cast_source(const Value* value) {
  const Inst* cast = value->made_by(Op::Bitcast);
  return cast && is_integer(value->scalar()) && cast->operands[0]->type->is_scalar() &&
                 is_integer(cast->operands[0]->scalar())
             ? cast->operands[0]
             : nullptr;
}

bool is_affine_operation(const Value* value) {
  const bool is_arithmetic = value->made_by(Op::Add) || value->made_by(Op::Sub) || value->made_by(Op::Mul);
  return (is_arithmetic && is_integer(value->scalar())) || cast_source(value);
}

Offset as_offset(Value* integer) {
  Value* root = without_casts(integer);
  Bits addend = 0;
  for (; root->made_by(Op::Add) && root->def->operands[1]->is_constant();
       root = without_casts(root->def->operands[0]))
    addend += root->def->operands[1]->bits();
  return {root, as_signed(integer->scalar(), addend)};
}

Offset split_off_constant(Value* index, Builder& builder) { return split_off_constant(index, builder, 0); }

AffineForm affine_form(Value* index, const AffineForm::Rules& rules) {
  Decomposer decomposer(rules);
  decomposer.add(index, {});
  return std::move(decomposer.form);
}

}  // namespace lanework::passes

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/diagnostic.h"
#include "ir/constant_eval.h"
#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

Value* named(Builder& builder, Value* constant, std::string_view name) {
  Value* copy = builder.emit(Op::Name, constant->type, {constant});
  copy->name = name;
  return copy;
}

bool is_out_of_bounds(const Inst& inst) {
  const Value* index = inst.operands[1];
  if (!index->is_constant()) return false;
  const Type* whole = inst.op == Op::Access ? inst.operands[0]->type->element : inst.operands[0]->type;
  const Integer position = to_integer(index->scalar(), index->bits());
  return position < 0 || (!whole->is_runtime_array() && position >= whole->count);
}

/// Whether WGSL would reject the instruction at compile time because of its constant operands.
bool is_refused(const Inst& inst) {
  if (inst.op == Op::Access || inst.op == Op::Extract) return is_out_of_bounds(inst);
  if ((!inst.is(kArithmetic) && !inst.is(kSubgroup)) ||
      std::ranges::none_of(inst.operands, &Value::is_constant))
    return false;
  if (inst.is(kArithmetic) && std::ranges::all_of(inst.operands, &Value::is_constant)) return true;
  std::vector<const Constant*> known;
  for (const Value* operand : inst.operands)
    known.push_back(operand->is_constant() ? &operand->constant : nullptr);
  try {
    check_operands(inst.op, inst.result()->type, known, inst.origin.span);
    return false;
  } catch (const CompileError&) {
    return true;
  }
}

class ConstantHider {
 public:
  explicit ConstantHider(Module& module) : module_(module), prologue_(module, start_) {}

  void hide_in(Function& function) {
    if (&function == &module_.entry()) initialize_variables();
    rebuild_all(module_, function.body, [&](Inst& inst, Builder& builder) {
      for (Value*& operand : inst.operands) {
        if (operand->is_constant() && !is_finite(operand->constant)) operand = from_bits(operand->constant);
      }
      if (is_refused(inst)) {
        for (Value*& operand : inst.operands) {
          if (operand->is_constant()) operand = named(builder, operand, "unchecked");
        }
      }
      keep(inst, builder);
    });
    function.body.insts.insert(function.body.insts.begin(), start_.insts.begin(), start_.insts.end());
    start_.insts.clear();
    scalars_.clear();
  }

 private:
  void initialize_variables() {
    for (Variable* variable : module_.variables) {
      if (variable->initializer.type() && !is_finite(variable->initializer))
        prologue_.store(variable->pointer, from_bits(std::exchange(variable->initializer, {})));
    }
  }

  bool is_finite(const Constant& constant) {
    const Type* type = constant.type();
    if (constant.is_zero()) return true;
    if (type->is_scalar()) return std::isfinite(to_double(type->scalar, constant.bits()));
    if (const auto found = finite_.find(constant.identity()); found != finite_.end()) return found->second;
    bool all = true;
    for (uint32_t i = 0; all && i < type->count; ++i) all = is_finite(constant.part(i));
    return finite_[constant.identity()] = all;
  }

  Value* from_bits(const Constant& constant) {
    const Type* type = constant.type();
    if (is_finite(constant)) return module_.constant(constant);
    if (type->is_scalar()) return scalar_from_bits(type, constant.bits());
    Values parts;
    for (uint32_t i = 0; i < type->count; ++i) parts.push_back(from_bits(constant.part(i)));
    return prologue_.construct(type, std::move(parts));
  }

  Value* scalar_from_bits(const Type* type, Bits bits) {
    Value*& value = scalars_[{type->scalar, bits}];
    if (value) return value;
    const double number = to_double(type->scalar, bits);
    const std::string name = std::isnan(number) ? "nan" : number < 0 ? "minus_infinity" : "infinity";
    Value* word = named(prologue_, module_.constant(Scalar::U32, bits), module_.keep(name + "_bits"));
    const bool is_half = type->scalar == Scalar::F16;
    value = prologue_.emit(Op::Bitcast, is_half ? vector_type(Scalar::F16, 2) : type, {word});
    if (is_half) value = prologue_.extract(value, prologue_.u32(0));
    value->name = module_.keep(name);
    return value;
  }

  Module& module_;
  Block start_;  ///< The instructions to insert at the start of the current function.
  Builder prologue_;
  std::map<std::pair<Scalar, Bits>, Value*> scalars_;
  std::unordered_map<const void*, bool> finite_;
};

}  // namespace

void hide_constants(Module& module) {
  ConstantHider hider(module);
  for (Function* function : module.functions) hider.hide_in(*function);
}

}  // namespace lanework::passes

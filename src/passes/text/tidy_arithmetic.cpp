#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "base/diagnostic.h"
#include "ir/constant_eval.h"
#include "passes/rewrite.h"
#include "passes/small_power.h"
#include "passes/text/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

class ArithmeticTidier {
 public:
  explicit ArithmeticTidier(Module& module) : module_(module) {}

  void tidy(Block& block) {
    std::vector<Known::iterator> learnt;
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      replacements_.apply(inst.operands);
      for (Block& inner : inst.blocks) tidy(inner);
      if (!inst.is(kPure) || inst.operands.empty()) return keep(inst, builder);

      Value* equal = folded(inst);
      if (!equal && inst.op == Op::Pow) equal = as_product(inst, builder);
      if (!equal && inst.result()->name.empty()) equal = simpler(inst);
      if (!equal && inst.is(kArithmetic)) {
        const auto [entry, is_new] = known_.try_emplace(key_of(inst), inst.result());
        if (is_new) learnt.push_back(entry);
        if (!is_new) equal = entry->second;
      }
      equal ? replacements_.set(inst.result(), equal) : keep(inst, builder);
    });
    for (const Known::iterator entry : learnt) known_.erase(entry);
  }

 private:
  /// The key for CSE. It includes the source span, so an expression that the author wrote twice is printed
  /// twice.
  using Key = std::tuple<uint32_t, uint32_t, Op, const Type*, Values>;
  using Known = std::map<Key, Value*>;

  static Key key_of(const Inst& inst) {
    return {inst.origin.span.begin, inst.origin.span.end, inst.op, inst.result()->type, inst.operands};
  }

  Value* folded(const Inst& inst) {
    if (!std::ranges::all_of(inst.operands, &Value::is_constant)) return nullptr;
    const Type* type = inst.result()->type;
    if (inst.op == Op::Extract) {
      const Constant& whole = inst.operands[0]->constant;
      const Bits index = inst.operands[1]->bits();
      return module_.constant(index < whole.type()->count ? whole.part(index) : Constant::zero(type));
    }
    if (inst.op == Op::Construct) {
      std::vector<Constant> parts(inst.operands.size());
      std::ranges::transform(inst.operands, parts.begin(), &Value::constant);
      return module_.constant(Constant(type, std::move(parts)));
    }
    std::vector<const Constant*> operands(inst.operands.size());
    std::ranges::transform(inst.operands, operands.begin(),
                           [](const Value* value) { return &value->constant; });
    try {
      return module_.constant(evaluate_constant(inst.op, type, operands, inst.origin.span));
    } catch (const CompileError&) {
      return nullptr;
    }
  }

  Value* as_product(const Inst& pow, Builder& builder) {
    const Type* type = pow.result()->type;
    Value* exponents = pow.operands[1];
    if (!exponents->is_constant() || pow.operands[0]->type != type) return nullptr;
    const Constant& all = exponents->constant;
    const Bits bits = all.type()->is_scalar() ? all.bits() : all.part(0).bits();
    for (uint32_t i = 1; !all.type()->is_scalar() && i < all.type()->count; ++i) {
      if (all.part(i).bits() != bits) return nullptr;
    }
    const double exponent = to_double(type->scalar, bits);
    if (!is_small_power(exponent)) return nullptr;
    if (exponent == 0) {
      Value* one = module_.constant(type->scalar, bits_of(type->scalar, 1));
      return type->is_scalar() ? one : builder.splat(type, one);
    }
    Value* product = power_by_squaring(pow.operands[0], static_cast<uint32_t>(exponent),
                                       [&](Value* a, Value* b) { return builder.binary(Op::Mul, a, b); });
    if (exponent > 1) product->name = pow.result()->name;
    return product;
  }

  Value* simpler(const Inst& inst) const {
    const Type* type = inst.result()->type;
    if (!type->is_scalar() || is_float(type->scalar)) return nullptr;
    Value* a = inst.operands.front();
    Value* b = inst.operands.back();
    if (inst.is(kCommutative) && a->is_constant()) std::swap(a, b);
    switch (inst.op) {
      case Op::Add:
      case Op::Shr: return is_constant(b, 0) ? a : nullptr;
      case Op::Mul: return is_constant(b, 1) ? a : is_constant(b, 0) ? b : nullptr;
      case Op::Div: return is_constant(b, 1) ? a : nullptr;
      case Op::Le:
        return a->scalar() == Scalar::U32 && is_constant(a, 0) ? module_.constant(Scalar::Bool, 1) : nullptr;
      case Op::And: return b->is_constant() && (possible_bits(a) & ~b->bits()) == 0 ? a : nullptr;
      case Op::Convert: {
        const Inst* earlier = a->made_by(Op::Convert);
        const bool lost_nothing =
            is_integer(a->scalar()) && (type->scalar == Scalar::Bool || a->type->size >= type->size);
        return earlier && lost_nothing && earlier->operands[0]->type == type ? earlier->operands[0] : nullptr;
      }
      default: return nullptr;
    }
  }

  /// The bits of the value that may be 1.
  Bits possible_bits(const Value* value) const {
    if (value->scalar() == Scalar::Bool) return 1;
    const Inst* shift = value->made_by(Op::Shr);
    const bool is_shifted = shift && shift->operands[1]->is_constant();
    const Inst* input = (is_shifted ? shift->operands[0] : value)->made_by(Op::Input);
    if (!input || input->input != Input::LocalInvocationIndex) return all_ones(value->scalar());
    return (std::bit_ceil(module_.invocations()) - 1) >> (is_shifted ? shift->operands[1]->bits() % 32 : 0);
  }

  Module& module_;
  Substitution replacements_;
  Known known_;
};

}  // namespace

void tidy_arithmetic(Module& module) {
  ArithmeticTidier tidier(module);
  for (Function* function : module.functions) tidier.tidy(function->body);
}

}  // namespace lanework::passes

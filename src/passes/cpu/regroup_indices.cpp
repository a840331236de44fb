// Reassociates index arithmetic, to separate its uniform and loop-invariant terms from the rest.
#include <algorithm>
#include <ranges>
#include <tuple>

#include "passes/affine.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/emitter.h"
#include "passes/loops.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// A term of an index. Only its first factor may be divergent.
using Product = AffineForm::Term;

/// Whether a sum has a constant among its nearer terms.
bool adds_a_constant(const Value* sum, int depth) {
  constexpr int kDeepest = 3;
  if (sum->is_constant()) return true;
  return depth < kDeepest && is_affine_operation(sum) && !sum->made_by(Op::Mul) &&
         std::ranges::any_of(
             sum->def->operands, [&](const Value* term) { return adds_a_constant(term, depth + 1); });
}

class Regrouper {
 public:
  explicit Regrouper(Module& module)
      : module_(module), shapes_(Shapes::of_workgroup(module)), nest_(module) {}

  void run() {
    walk(module_.entry().body, [&](const Inst& inst) {
      for (const Value* parameter : inst.op == Op::Loop ? inst.blocks[0].parameters : Values{})
        depths_[parameter] = nest_.depth_of(parameter);
      for (const Value* result : inst.results) depths_[result] = least_depth(inst);
      if (is_access(inst)) consider(inst.operands[0], nest_.depth_of(inst));
    });
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      values_.apply(inst.operands);
      keep(inst, builder);
      if (!sums_[&inst].terms.empty())
        values_.set(inst.result(), emit(sums_[&inst], inst.result()->scalar(), builder));
    });
  }

 private:
  /// The loop depth that an instruction will have after loop-invariant code motion.
  uint32_t least_depth(const Inst& inst) const {
    if (!inst.is(kPure)) return nest_.depth_of(inst);
    return depth_of(inst.operands);
  }

  uint32_t depth_of(const Values& values) const {
    uint32_t depth = 0;
    for (const Value* value : values) depth = std::max(depth, depths_[value]);
    return depth;
  }

  bool is_own(const Product& product) const { return !shapes_.is_uniform(product.factors[0]); }

  /// Decides whether to reassociate an index. That pays if it exposes a per-invocation product to CSE, or
  /// lets a divergent term be hoisted out of the loop.
  void consider(Value* index, uint32_t depth) {
    if (shapes_.is_uniform(index) || index->kind != Value::Kind::Result || !index->def->is(kPrimitive))
      return;
    // A uniform sum is not decomposed, except to split off its constant.
    const auto may_open = [&](const Inst& inst) {
      return !shapes_.is_uniform(inst.result()) || adds_a_constant(inst.result(), 0);
    };
    AffineForm sum =
        affine_form(index, {may_open, [&](const Value* value) { return shapes_.is_uniform(value); }});
    const auto gains = [&](const Product& product) {
      return is_own(product) &&
             (product.factors.size() > 1 || (depth_of(product.factors) < depth && depths_[index] == depth));
    };
    if (sum.terms.size() + (sum.constant != 0 ? 1 : 0) < 2 || std::ranges::none_of(sum.terms, gains)) return;
    const auto rank = [&](const Product& product) {
      std::vector<uint32_t> ids;
      for (const Value* factor : product.factors) ids.push_back(factor->id);
      return std::tuple(depth_of(product.factors), ids);
    };
    std::ranges::sort(sum.terms, {}, rank);
    sums_[index->def] = std::move(sum);
  }

  Value* emit(const AffineForm& sum, Scalar scalar, Builder& builder) const {
    Emitter emit(builder);
    const Number zero = emit(builder.u32(0));
    Number own = zero;
    Number shared = zero;
    for (const Product& product : sum.terms) {
      Number term = emit(builder.u32(product.coefficient));
      for (Value* factor : product.factors | std::views::reverse)
        term = term * emit(values_(factor)).as(Scalar::U32);
      Number& total = is_own(product) ? own : shared;
      total = total + term;
    }
    return Emitter::value((own + shared + emit(builder.u32(sum.constant))).as(scalar));
  }

  Module& module_;
  Shapes shapes_;
  LoopNest nest_;
  Substitution values_;
  SideTable<Value, uint32_t> depths_;
  SideTable<Inst, AffineForm> sums_;
};

}  // namespace

void regroup_indices(Module& module) { Regrouper(module).run(); }

}  // namespace lanework::passes

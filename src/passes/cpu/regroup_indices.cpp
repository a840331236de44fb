#include <algorithm>
#include <ranges>
#include <tuple>

#include "passes/cpu/nesting.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/emitter.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kMostSteps = 48;

/// A constant times some values, of which at most the first differs between invocations.
struct Product {
  uint32_t constant = 1;
  Values factors;
};

using Sum = std::vector<Product>;

class Regrouper {
 public:
  explicit Regrouper(Module& module)
      : module_(module), shapes_(Shapes::of_workgroup(module)), nesting_(module) {}

  void run() {
    walk(module_.entry().body, [&](const Inst& inst) {
      for (const Value* parameter : inst.op == Op::Loop ? inst.blocks[0].parameters : Values{})
        depths_[parameter] = nesting_.depth_of(parameter);
      for (const Value* result : inst.results) depths_[result] = least_depth(inst);
      if (is_access(inst)) consider(inst.operands[0], nesting_.depth_of(inst));
    });
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      values_.apply(inst.operands);
      keep(inst, builder);
      if (!sums_[&inst].empty())
        values_.set(inst.result(), emit(sums_[&inst], inst.result()->scalar(), builder));
    });
  }

 private:
  /// How many loops an instruction will stay in.
  uint32_t least_depth(const Inst& inst) const {
    if (!inst.is(kPure)) return nesting_.depth_of(inst);
    return depth_of(inst.operands);
  }

  uint32_t depth_of(const Values& values) const {
    uint32_t depth = 0;
    for (const Value* value : values) depth = std::max(depth, depths_[value]);
    return depth;
  }

  bool is_own(const Product& product) const {
    return !product.factors.empty() && !shapes_.is_uniform(product.factors[0]);
  }

  /// It pays if a multiplication for each invocation can be shared, or an invocation's part can leave the
  /// loop.
  void consider(Value* index, uint32_t depth) {
    if (shapes_.is_uniform(index) || index->kind != Value::Kind::Result || !index->def->is(kPrimitive))
      return;
    Sum sum;
    steps_ = 0;
    expand(index, {}, sum);
    const auto gains = [&](const Product& product) {
      return is_own(product) &&
             (product.factors.size() > 1 || (depth_of(product.factors) < depth && depths_[index] == depth));
    };
    if (sum.size() < 2 || std::ranges::none_of(sum, gains)) return;
    const auto rank = [&](const Product& product) {
      std::vector<uint32_t> ids;
      for (const Value* factor : product.factors) ids.push_back(factor->id);
      return std::tuple(depth_of(product.factors), ids);
    };
    std::ranges::sort(sum, {}, rank);
    sums_[index->def] = std::move(sum);
  }

  /// Adds `value * scale` to the sum.
  void expand(Value* value, Product scale, Sum& sum) {
    if (value->is_constant()) {
      scale.constant *= static_cast<uint32_t>(value->bits());
      return sum.push_back(std::move(scale));
    }
    const bool may_open = value->kind == Value::Kind::Result && ++steps_ <= kMostSteps;
    const Op op = may_open ? value->def->op : Op::Return;
    const Values& operands = value->def->operands;
    const bool is_shared = shapes_.is_uniform(value);
    if (op == Op::Bitcast && is_integer(operands[0]->scalar())) return expand(operands[0], scale, sum);
    if ((op == Op::Add || op == Op::Sub) && (!is_shared || operands[1]->is_constant())) {
      expand(operands[0], scale, sum);
      if (op == Op::Sub) scale.constant = 0 - scale.constant;
      return expand(operands[1], scale, sum);
    }
    if (op == Op::Mul && !is_shared && shapes_.is_uniform(operands[0]) != shapes_.is_uniform(operands[1])) {
      Value* by = operands[shapes_.is_uniform(operands[0]) ? 0 : 1];
      by->is_constant() ? void(scale.constant *= static_cast<uint32_t>(by->bits()))
                        : scale.factors.push_back(by);
      return expand(operands[operands[0] == by ? 1 : 0], scale, sum);
    }
    scale.factors.insert(scale.factors.begin(), value);
    sum.push_back(std::move(scale));
  }

  Value* emit(const Sum& sum, Scalar scalar, Builder& builder) const {
    Emitter emit(builder);
    const Number zero = emit(builder.u32(0));
    Number own = zero;
    Number shared = zero;
    uint32_t constant = 0;
    for (const Product& product : sum) {
      if (product.factors.empty()) {
        constant += product.constant;
        continue;
      }
      Number term = emit(builder.u32(product.constant));
      for (Value* factor : product.factors | std::views::reverse)
        term = term * emit(values_(factor)).as(Scalar::U32);
      Number& total = is_own(product) ? own : shared;
      total = total + term;
    }
    return Emitter::value((own + shared + emit(builder.u32(constant))).as(scalar));
  }

  Module& module_;
  Shapes shapes_;
  Nesting nesting_;
  Substitution values_;
  SideTable<Value, uint32_t> depths_;
  SideTable<Inst, Sum> sums_;
  uint32_t steps_ = 0;
};

}  // namespace

void regroup_indices(Module& module) { Regrouper(module).run(); }

}  // namespace lanework::passes

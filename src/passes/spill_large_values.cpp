#include <fmt/format.h>

#include <map>

#include "base/diagnostic.h"
#include "base/error.h"
#include "base/limits.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint64_t kLargestSplit = 32;  // scalars
// A longer constant array becomes a lookup table, not a chain of selects.
constexpr uint32_t kLongestSelect = 4;
constexpr size_t kElisionWindow = 32;  // instructions

bool is_large(const Type* type) { return type->scalars > kLargestSplit; }

const Variable* variable_of(Value* pointer) { return path_of(pointer).root->variable; }

/// Whether the pointer's buffer may alias another binding, in which case two objects may partly overlap.
bool is_aliased(Value* pointer) { return variable_of(pointer) && variable_of(pointer)->alias; }

/// Demotes each large value to memory. Its *home* is a pointer to memory that holds it throughout its live
/// range.
class Spiller {
 public:
  explicit Spiller(Module& module) : module_(module) {}

  void run() {
    Block& body = module_.entry().body;
    walk(body, [&](const Inst& inst) {
      for (const Value* operand : inst.operands) ++uses_[operand];
    });
    find_elidable_copies(body);
    rebuild_all(module_, body, [&](Inst& inst, Builder& builder) { visit(inst, builder); });
  }

 private:
  /// Copy elision: finds the loads that can use their source as their home, because nothing can write to it
  /// before their last use.
  void find_elidable_copies(const Block& block) {
    for (size_t i = 0; i < block.insts.size(); ++i) {
      const Inst& inst = *block.insts[i];
      for (const Block& inner : inst.blocks) find_elidable_copies(inner);
      if (inst.op != Op::Load || !is_large(inst.result()->type)) continue;
      Value* from = inst.operands[0];
      uint32_t safe_uses = 0;
      for (size_t k = i + 1; k < std::min(block.insts.size(), i + kElisionWindow); ++k) {
        const Inst& next = *block.insts[k];
        if (next.op == Op::Store && next.operands[1] == inst.result() &&
            !(is_aliased(from) && is_aliased(next.operands[0])))
          ++safe_uses;
        if (next.op == Op::Extract && next.operands[0] == inst.result() && !is_large(next.result()->type))
          ++safe_uses;
        if (next.is(kEffect) || next.is(kConstruct)) break;
      }
      is_copy_elided_[&inst] =
          safe_uses == uses_[inst.result()] || (variable_of(from) && variable_of(from)->is_invariant());
    }
  }

  void visit(Inst& inst, Builder& builder) {
    values_.apply(inst.operands);
    if (inst.op == Op::Store) return assign(builder, inst.operands[0], inst.operands[1]);
    if (inst.op == Op::Extract && is_looked_up(inst)) return extract(inst, builder);
    if (inst.op == Op::Exit) pass_results(inst, builder);
    if (inst.is(kConstruct)) {
      spill_results(inst, builder);
    } else if (!inst.results.empty() && is_large(inst.result()->type)) {
      return define(inst, builder);
    }
    keep(inst, builder);
  }

  void define(const Inst& inst, Builder& builder) {
    const Value* value = inst.result();
    if (is_copy_elided_[&inst]) {
      homes_[value] = inst.operands[0];
      return;
    }
    Value* home = homes_[value] = builder.declare(value->type, value->name);
    if (inst.op == Op::Load) return copy(builder, home, inst.operands[0]);
    ensure(inst.op == Op::Construct, "an unexpected large value");
    for (uint32_t i = 0; i < inst.operands.size(); ++i)
      assign(builder, builder.access(home, builder.u32(i)), inst.operands[i]);
  }

  static bool is_looked_up(const Inst& extract) {
    const Value* whole = extract.operands[0];
    return is_large(whole->type) || (whole->is_constant() && !extract.operands[1]->is_constant() &&
                                     whole->type->count > kLongestSelect);
  }

  void extract(const Inst& inst, Builder& builder) {
    Value* whole = inst.operands[0];
    Value* index = inst.operands[1];
    if (whole->is_constant() && (whole->constant.is_zero() || index->is_constant())) {
      const bool is_inside = index->is_constant() && index->bits() < whole->type->count;
      return values_.set(inst.result(), is_inside ? module_.constant(whole->constant.part(index->bits()))
                                                  : builder.zero(inst.result()->type));
    }
    Value* part = builder.access(home_of(whole, inst.origin.span), index);
    if (is_large(inst.result()->type)) {
      homes_[inst.result()] = part;
    } else {
      values_.set(inst.result(), builder.load(part));
    }
  }

  void spill_results(Inst& construct, Builder& builder) {
    all_results_[&construct] = construct.results;
    std::erase_if(construct.results, [&](const Value* result) {
      if (is_large(result->type)) homes_[result] = builder.declare(result->type, result->name);
      return is_large(result->type);
    });
  }

  void pass_results(Inst& exit, Builder& builder) {
    const Values& results = all_results_[exit.target];
    for (size_t i = 0; i < results.size(); ++i) {
      if (is_large(results[i]->type)) assign(builder, homes_[results[i]], exit.operands[i]);
    }
    std::erase_if(exit.operands, [](const Value* operand) { return is_large(operand->type); });
  }

  Value* home_of(const Value* value, Span use) {
    if (homes_[value]) return homes_[value];
    ensure(value->is_constant(), "a large value without a home");
    Value*& home = tables_[{value->type, value->constant.identity()}];
    if (home) return home;
    if (value->type->size > limits::kSourceBytes) {
      throw CompileError(
          use, fmt::format("this constant passes the limit of {} MiB for one that is used at run time",
                           limits::kSourceBytes >> 20));
    }
    const Variable table{.name = value->name.empty() ? "table" : value->name,
                         .space = Space::Constant,
                         .type = value->type,
                         .writable = false,
                         .span = use,
                         .initializer = value->constant};
    return home = module_.add_variable(table)->pointer;
  }

  void assign(Builder& builder, Value* to, Value* value) {
    if (!is_large(value->type)) return builder.store(to, value);
    const bool is_zero = value->is_constant() && value->constant.is_zero();
    copy(builder, to, is_zero ? nullptr : home_of(value, builder.origin.span));
  }

  /// Copies `from` to `to`, or stores zeros if `from` is null.
  void copy(Builder& builder, Value* to, Value* from) {
    const Type* type = to->type->element;
    if (!is_large(type)) return builder.store(to, from ? builder.load(from) : builder.zero(type));
    check_size(module_, ++copies_);
    const auto copy_part = [&](Builder& at, Value* index) {
      Value* destination = at.access(to, index);
      copy(at, destination, from ? at.access(from, index) : nullptr);
    };
    if (type->is(Type::Kind::Array)) return counted_loop(builder, builder.u32(0), type->count, 1, copy_part);
    for (uint32_t i = 0; i < type->count; ++i) copy_part(builder, builder.u32(i));
  }

  Module& module_;
  Substitution values_;
  SideTable<Value, uint32_t> uses_;
  SideTable<Value, Value*> homes_;
  std::map<std::pair<const Type*, const void*>, Value*> tables_;
  SideTable<Inst, bool> is_copy_elided_;
  SideTable<Inst, Values> all_results_;
  uint64_t copies_ = 0;
};

}  // namespace

void spill_large_values(Module& module) { Spiller(module).run(); }

}  // namespace lanework::passes

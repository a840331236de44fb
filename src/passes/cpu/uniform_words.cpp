#include "passes/cpu/uniform_words.h"

#include <algorithm>
#include <set>

#include "passes/cpu/shapes.h"
#include "passes/loops.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool reads_words(const Inst& inst) {
  return is_constant_read(inst) && is_int32(inst.result()->scalar()) && inst.place.variable->is_buffer();
}

UniformWord word_of(const Inst& read, size_t result) {
  return {read.place.variable->slot, static_cast<uint32_t>(read.place.displacement + 4 * result)};
}

class WordFinder {
 public:
  explicit WordFinder(const Module& module) : shapes_(Shapes::of_workgroup(module)), nest_(module) {
    walk(module.entry().body, [&](const Inst& inst) { visit(inst); });
  }

  std::vector<UniformWord> found() const { return {found_.begin(), found_.end()}; }

 private:
  void visit(const Inst& inst) {
    if (reads_words(inst)) {
      for (size_t i = 0; i < inst.results.size(); ++i) sources_[inst.results[i]] = {word_of(inst, i)};
      return;
    }
    const auto is_fixed = [&](const Value* value) {
      return value->is_constant() || !sources_[value].empty();
    };
    if (inst.is(kPrimitive) && !is_float(inst.result()->scalar()) &&
        std::ranges::all_of(inst.operands, is_fixed)) {
      std::set<UniformWord> all = sources_of(inst);
      sources_[inst.result()] = std::move(all);
    } else if (gains_from_constants(inst)) {
      found_.merge(sources_of(inst));
    }
  }

  std::set<UniformWord> sources_of(const Inst& inst) const {
    std::set<UniformWord> all;
    for (const Value* operand : inst.operands) all.insert(sources_[operand].begin(), sources_[operand].end());
    return all;
  }

  bool gains_from_constants(const Inst& inst) const {
    const bool is_in_loop = nest_.loop_of(inst) != nullptr;
    if (inst.op == Op::If) return true;
    if (!inst.is(kPrimitive)) return false;
    if (inst.op == Op::Mul || inst.op == Op::Div || inst.op == Op::Rem || inst.op == Op::Shl ||
        inst.op == Op::Shr)
      return is_in_loop || !shapes_.is_uniform(inst.result());
    const bool steps = inst.op == Op::Add && std::ranges::any_of(inst.operands, [&](const Value* operand) {
                         const std::optional<InductionVariable> variable = as_induction_variable(operand);
                         return variable && std::ranges::count(inst.operands, variable->step) != 0;
                       });
    return steps || (is_in_loop && (is_comparison(inst.op) || inst.op == Op::Min || inst.op == Op::Max));
  }

  const Shapes shapes_;
  const LoopNest nest_;
  /// For a value that is computed from words and constants alone, those words.
  SideTable<Value, std::set<UniformWord>> sources_;
  std::set<UniformWord> found_;
};

}  // namespace

std::vector<UniformWord> words_that_matter(const Module& module) { return WordFinder(module).found(); }

void fix_words(Module& module, std::span<const KnownWord> known) {
  Substitution values;
  walk(module.entry().body, [&](Inst& inst) {
    values.apply(inst.operands);
    for (size_t i = 0; i < inst.results.size() && reads_words(inst); ++i) {
      const auto found = std::ranges::find(known, word_of(inst, i), &KnownWord::word);
      if (found != known.end())
        values.set(inst.results[i], module.constant(inst.results[i]->scalar(), found->value));
    }
  });
}

}  // namespace lanework::passes

// Loop distribution (fission) to relieve register pressure: clones a loop once for each group of
// accumulators. Dead code elimination then removes what each clone does not need.
#include <algorithm>
#include <unordered_set>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Registers reserved for the values that an iteration loads.
constexpr uint32_t kSpareRegisters = 4;
/// The factor by which the total work may grow, since the clones reload the same operands.
constexpr double kMostGrowth = 1.5;

class Distributor {
 public:
  Distributor(Module& module, uint32_t lanes, const VectorUnit& unit)
      : module_(module),
        shapes_(Shapes::of_gang(module, lanes)),
        most_carried_((unit.registers - kSpareRegisters) / std::max(1U, lanes / unit.lanes)) {}

  void run() {
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      const std::vector<Values> groups = inst.op == Op::Loop ? groups_of(inst) : std::vector<Values>{};
      values_.apply(inst.operands);
      keep(inst, builder);
      for (size_t i = 1; i < groups.size(); ++i) {
        Cloner cloner(module_);
        cloner.values = values_;
        cloner.copy(inst, builder.block());
        for (Value* result : groups[i]) values_.set(result, cloner.values(result));
      }
    });
  }

 private:
  /// If the loop has no side effects and a single exit, returns that exit; otherwise null.
  static const Inst* only_exit(const Inst& loop) {
    const Inst* found = nullptr;
    for (const Inst* inst : loop.blocks[0].insts) {
      if (inst->is(kPure) || inst->op == Op::Read || inst->op == Op::Repeat) continue;
      if (inst->op != Op::If || found) return nullptr;
      for (const Block& side : inst->blocks) {
        const Inst* exit = side.insts.front();
        if (exit->target == &loop) found = exit;
        if (exit->target != &loop && exit->target != inst) return nullptr;
      }
    }
    return loop.blocks[0].terminator()->op == Op::Repeat ? found : nullptr;
  }

  /// Partitions the loop's varying results among the clones. Returns no groups if it should not be split.
  std::vector<Values> groups_of(const Inst& loop) const {
    const Inst* exit = shapes_.diverges(loop) ? nullptr : only_exit(loop);
    std::vector<size_t> varying;
    for (size_t i = 0; exit && i < loop.results.size(); ++i) {
      if (shapes_.of(loop.results[i]).is_varying()) varying.push_back(i);
    }
    if (varying.size() <= most_carried_ || most_carried_ == 0) return {};

    const size_t count = (varying.size() + most_carried_ - 1) / most_carried_;
    std::vector<Values> groups(count);
    std::vector<Values> given(count);
    for (size_t i = 0; i < varying.size(); ++i) {
      groups[i * count / varying.size()].push_back(loop.results[varying[i]]);
      given[i * count / varying.size()].push_back(exit->operands[varying[i]]);
    }
    size_t work = 0;
    for (const Values& wanted : given) work += work_for(loop, wanted);
    return static_cast<double>(work) <= kMostGrowth * static_cast<double>(work_for(loop, exit->operands))
               ? groups
               : std::vector<Values>{};
  }

  /// The size of the backward slice of the `pending` values within the loop.
  static size_t work_for(const Inst& loop, Values pending) {
    const Block& body = loop.blocks[0];
    const std::unordered_set<const Inst*> own(body.insts.begin(), body.insts.end());
    std::unordered_set<const Value*> needed;
    while (!pending.empty()) {
      const Value* value = pending.back();
      pending.pop_back();
      const size_t parameter = std::ranges::find(body.parameters, value) - body.parameters.begin();
      const bool is_parameter = parameter < body.parameters.size();
      if ((!is_parameter && !own.contains(value->def)) || !needed.insert(value).second) continue;
      const Values sources =
          is_parameter ? Values{body.terminator()->operands[parameter]} : value->def->operands;
      pending.insert(pending.end(), sources.begin(), sources.end());
    }
    return needed.size();
  }

  Module& module_;
  Shapes shapes_;
  size_t most_carried_;
  Substitution values_;
};

}  // namespace

void distribute_loops(Module& module, uint32_t lanes, const VectorUnit& unit) {
  Distributor(module, lanes, unit).run();
}

}  // namespace lanework::passes

#include <algorithm>

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Mark-and-sweep dead code elimination. The roots are side effects and branches, so dead cycles of
/// loop-carried values are removed too.
class DeadCodeRemover {
 public:
  explicit DeadCodeRemover(Module& module) : module_(module) {}

  bool run() {
    Block& body = module_.entry().body;
    walk(body, [&](const Inst& inst) {
      if (inst.op == Op::Exit) exits_[inst.target].push_back(&inst);
      if (inst.place.variable && !inst.results.empty()) is_read_[inst.place.variable] = true;
      for (uint32_t i = 0; i < inst.results.size(); ++i) positions_[inst.results[i]] = i;
      for (uint32_t i = 0; inst.op == Op::Loop && i < inst.operands.size(); ++i)
        positions_[inst.blocks[0].parameters[i]] = i;
    });
    walk(body, [&](const Inst& inst) {
      if (inst.op == Op::If || has_effect(inst)) mark_operands(inst);
    });
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      mark_sources(*value);
    }
    sweep(body);
    std::erase_if(module_.variables,
                  [&](const Variable* variable) { return !variable->is_buffer() && !is_read_[variable]; });
    return changed_;
  }

 private:
  bool has_effect(const Inst& inst) const {
    const Variable* variable = inst.place.variable;
    return inst.is(kEffect) && (!variable || variable->is_buffer() || is_read_[variable]);
  }

  void mark(const Value* value) {
    if (value->def && !std::exchange(live_[value], true)) pending_.push_back(value);
  }

  void mark_operands(const Inst& inst) {
    for (const Value* operand : inst.operands) mark(operand);
  }

  void mark_sources(const Value& value) {
    const Inst& def = *value.def;
    const uint32_t position = positions_[&value];
    if (value.kind == Value::Kind::Parameter) {
      mark(def.operands[position]);
      if (const Inst* end = def.blocks[0].terminator(); end->op == Op::Repeat) mark(end->operands[position]);
    } else if (def.is(kConstruct)) {
      for (const Inst* exit : exits_[&def]) mark(exit->operands[position]);
    } else {
      mark_operands(def);
    }
  }

  /// Removes each value whose counterpart at the same position in `receivers` is dead.
  void drop_dead(Values& values, const Values& receivers) {
    size_t kept = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (live_[receivers[i]]) values[kept++] = values[i];
    }
    changed_ |= kept != values.size();
    values.resize(kept);
  }

  void sweep(Block& block) {
    changed_ |=
        0 != std::erase_if(block.insts, [&](const Inst* inst) {
          return !inst->is(kConstruct) && !inst->is(kTerminator) && !has_effect(*inst) &&
                 std::ranges::none_of(inst->results, [&](const Value* result) { return live_[result]; });
        });
    for (Inst* inst : block.insts) {
      if (inst->op == Op::Exit) drop_dead(inst->operands, inst->target->results);
      if (inst->op == Op::Repeat) drop_dead(inst->operands, block.parameters);
      if (inst->op == Op::Read) narrow(*inst);
      if (!inst->is(kConstruct)) continue;
      for (Block& inner : inst->blocks) sweep(inner);
      drop_dead(inst->results, inst->results);
      if (inst->op != Op::Loop) continue;
      Values& parameters = inst->blocks[0].parameters;
      drop_dead(inst->operands, parameters);
      drop_dead(parameters, parameters);
    }
  }

  /// Narrows a read to one scalar if only one of its results is live.
  void narrow(Inst& read) {
    const auto is_live = [&](const Value* result) { return live_[result]; };
    if (std::ranges::count_if(read.results, is_live) != 1) return;
    const auto wanted = std::ranges::find_if(read.results, is_live);
    read.place.displacement += (wanted - read.results.begin()) * static_cast<int64_t>((*wanted)->type->size);
    read.results = {*wanted};
  }

  Module& module_;
  SideTable<Inst, std::vector<const Inst*>> exits_;
  SideTable<Value, uint32_t> positions_;
  SideTable<Value, bool> live_;
  SideTable<Variable, bool> is_read_;
  std::vector<const Value*> pending_;
  bool changed_ = false;
};

}  // namespace

bool remove_dead_code(Module& module) { return DeadCodeRemover(module).run(); }

}  // namespace lanework::passes

// A construct that holds a barrier runs once for the whole workgroup, so invocations must not part inside it.
// They may in valid WGSL (a function may return early after its last barrier), or only seem to.
#include <algorithm>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/cpu/shared_code.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The common case: gives what follows a block's last barrier a scope of its own, to take the early exits.
void enclose_tails(Module& module, const SideTable<Inst, bool>& barriers, const Block& outer) {
  for (Inst* construct : outer.insts) {
    if (!barriers[construct]) continue;
    for (Block& block : construct->blocks) {
      enclose_tails(module, barriers, block);
      if (block.terminator()->op != Op::Exit || block.terminator()->target != construct) continue;
      const auto first = std::find_if(block.insts.rbegin(), block.insts.rend(), [&](const Inst* inst) {
                           return barriers[inst];
                         }).base();
      Block tail{.insts = {first, block.insts.end()}};
      std::vector<Inst*> exits;
      walk(tail, [&](Inst& inst) {
        if (inst.op == Op::Exit && inst.target == construct) exits.push_back(&inst);
      });
      if (exits.size() == 1) continue;

      block.insts.erase(first, block.insts.end());
      Builder builder(module, block);
      builder.origin = construct->origin;
      Inst* scope = builder.scope();
      scope->blocks[0] = std::move(tail);
      for (Inst* exit : exits) exit->target = scope;
      for (const Value* result : construct->results) module.add_result(scope, result->type);
      builder.exit(construct, scope->results);
    }
  }
}

/// The general case: every invocation walks through all of a construct, and skips each stretch between
/// barriers while it is *parked*, waiting for the end of some construct. Values cross stretches in variables.
class Flattener {
 public:
  Flattener(Module& module, const SideTable<Inst, bool>& barriers, Substitution& values)
      : module_(module), barriers_(barriers), values_(values) {}

  void run(Inst& construct, Builder& builder) {
    Block flat;
    Builder inside = builder.in(flat);
    parked_ = make_variable(Space::Function, Scalar::U32);
    flatten(construct, inside);
    for (const Value* result : construct.results) values_.set(result, read(inside, result));
    for (Variable* variable : variables_) builder.append(Op::Clear)->place.variable = variable;
    for (Inst* inst : flat.insts) keep(*inst, builder);
  }

 private:
  static constexpr uint32_t kRunning = 0;
  static uint32_t at_end(const Inst& construct) { return 2 * construct.id + 1; }
  static uint32_t at_else(const Inst& construct) { return 2 * construct.id + 2; }

  Variable* make_variable(Space space, Scalar scalar) {
    Variable* variable =
        module_.add_variable({.name = "kept", .space = space, .type = scalar_type(in_memory(scalar))});
    if (space == Space::Function) variables_.push_back(variable);
    return variable;
  }

  static Value* read(Builder& builder, Variable* variable) {
    Value* value = builder.emit(Op::Read, variable->type, {builder.u32(0), builder.boolean(true)});
    value->def->place = {variable, variable->type->align, 0};
    return value;
  }

  static void write(Builder& builder, Variable* variable, Value* value) {
    Value* stored = builder.convert(value, variable->type->scalar);
    builder.append(Op::Write, {builder.u32(0), builder.boolean(true), stored})->place = {
        variable, variable->type->align, 0};
  }

  Value* read(Builder& builder, const Value* value) {
    return builder.convert(read(builder, homes_[value]), value->scalar());
  }

  void give_homes(const Values& values) {
    for (const Value* value : values) homes_[value] = make_variable(Space::Function, value->scalar());
  }

  void fetch(Values& operands, Builder& builder) {
    for (Value*& operand : operands) operand = homes_[operand] ? read(builder, operand) : values_(operand);
  }

  void assign(const Values& receivers, const Values& values, Builder& builder) {
    for (size_t i = 0; i < values.size(); ++i) write(builder, homes_[receivers[i]], values[i]);
  }

  Value* is_at(Builder& builder, uint32_t place) {
    return builder.binary(Op::Eq, read(builder, parked_), builder.u32(place));
  }

  void wake(Builder& builder, uint32_t place) {
    Value* waits_here = is_at(builder, place);
    write(builder, parked_, builder.select(read(builder, parked_), builder.u32(kRunning), waits_here));
  }

  /// Emits `body(builder, stretch)` for the running invocations; it may exit the stretch.
  template <typename Body>
  void while_running(Builder& builder, Body body) {
    Inst* stretch = builder.if_(is_at(builder, kRunning));
    Builder inside = builder.in(stretch->blocks[0]);
    body(inside, stretch);
    if (!inside.terminated()) inside.exit(stretch);
    builder.in(stretch->blocks[1]).exit(stretch);
  }

  void flatten(Inst& construct, Builder& builder) {
    is_flat_[&construct] = true;
    give_homes(construct.results);
    give_homes(construct.blocks[0].parameters);
    while_running(builder, [&](Builder& inside, const Inst*) {
      fetch(construct.operands, inside);
      if (construct.op == Op::Loop) assign(construct.blocks[0].parameters, construct.operands, inside);
      if (construct.op != Op::If) return;
      write(inside, parked_,
            inside.select(inside.u32(at_else(construct)), inside.u32(kRunning), construct.operands[0]));
    });
    if (construct.op == Op::Loop) {
      Inst* loop = builder.loop();
      Builder inside = builder.in(loop->blocks[0]);
      flatten(construct.blocks[0], inside);
      inside.exit_if(none_is_running(inside), loop);
      inside.repeat(loop);
    } else {
      flatten(construct.blocks[0], builder);
    }
    if (construct.op == Op::If) {
      wake(builder, at_else(construct));
      flatten(construct.blocks[1], builder);
    }
    wake(builder, at_end(construct));
  }

  void flatten(const Block& block, Builder& builder) {
    for (auto next = block.insts.begin(); next != block.insts.end();) {
      if (barriers_[*next]) {
        Inst& inst = **next++;
        inst.is(kBarrier) ? keep(inst, builder) : flatten(inst, builder);
        continue;
      }
      const auto first = std::exchange(
          next, std::find_if(next, block.insts.end(), [&](const Inst* inst) { return barriers_[inst]; }));
      while_running(builder,
                    [&](Builder& inside, Inst* stretch) { move_stretch({first, next}, inside, stretch); });
    }
  }

  void move_stretch(std::span<Inst* const> insts, Builder& builder, Inst* stretch) {
    const auto redirect = [&](Inst& inst, Builder& at) {
      fetch(inst.operands, at);
      if (!inst.target || !is_flat_[inst.target]) return keep(inst, at);
      assign(inst.op == Op::Exit ? inst.target->results : inst.target->blocks[0].parameters, inst.operands,
             at);
      if (inst.op == Op::Exit) write(at, parked_, at.u32(at_end(*inst.target)));
      at.exit(stretch);
    };
    for (Inst* inst : insts) {
      redirect(*inst, builder);
      for (Block& inner : inst->blocks) rebuild_all(module_, inner, redirect);
      give_homes(inst->results);
      assign(inst->results, inst->results, builder);
    }
  }

  Value* none_is_running(Builder& builder) {
    Variable* someone_runs = make_variable(Space::Workgroup, Scalar::U32);
    builder.append(Op::WorkgroupBarrier);
    write(builder, someone_runs, builder.u32(0));
    builder.append(Op::WorkgroupBarrier);
    while_running(builder, [&](Builder& inside, const Inst*) { write(inside, someone_runs, inside.u32(1)); });
    builder.append(Op::WorkgroupBarrier);
    return builder.binary(Op::Eq, read(builder, someone_runs), builder.u32(0));
  }

  Module& module_;
  const SideTable<Inst, bool>& barriers_;
  Substitution& values_;
  Variable* parked_ = nullptr;
  std::vector<Variable*> variables_;
  SideTable<Value, Variable*> homes_;
  SideTable<Inst, bool> is_flat_;
};

}  // namespace

void make_barriers_uniform(Module& module) {
  Block& body = module.entry().body;
  const SideTable<Inst, bool> barriers = find_barriers(body);
  enclose_tails(module, barriers, body);

  const Shapes shapes = Shapes::of_workgroup(module);
  Substitution values;
  rebuild_all(module, body, [&](Inst& inst, Builder& builder) {
    if (barriers[&inst] && shapes.diverges(inst)) {
      Flattener(module, barriers, values).run(inst, builder);
      return inst.blocks.clear();
    }
    values.apply(inst.operands);
    keep(inst, builder);
  });
}

}  // namespace lanework::passes

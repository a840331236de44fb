#include "passes/flattener.h"

#include <algorithm>

namespace lanework::passes {

using namespace ir;

namespace {

constexpr uint32_t kRunning = 0;
uint32_t at_end(const Inst& construct) { return 2 * construct.id + 1; }
uint32_t at_else(const Inst& construct) { return 2 * construct.id + 2; }

bool mark_barriers(const Block& block, SideTable<Inst, bool>& holds) {
  bool found = false;
  for (const Inst* inst : block.insts) {
    bool inside = inst->is(kBarrier);
    for (const Block& inner : inst->blocks) inside |= mark_barriers(inner, holds);
    found |= holds[inst] = inside;
  }
  return found;
}

}  // namespace

SideTable<Inst, bool> find_barriers(const Block& block) {
  SideTable<Inst, bool> holds;
  mark_barriers(block, holds);
  return holds;
}

void Flattener::run(Inst& construct) {
  for (const Block& block : construct.blocks) {
    walk(block, [&](const Inst& inst) {
      for (const Value* operand : inst.operands) ++uses_left_[operand];
    });
  }
  Block flat;
  Builder inside = start_.in(flat);
  parked_ = make_cell(scalar_type(Scalar::U32), "parked_at");
  flatten(construct, inside);
  for (const Value* result : construct.results) values_.set(result, recall(inside, result));
  for (Inst* inst : flat.insts) keep(*inst, start_);
}

void Flattener::while_running(Builder& builder, const std::function<void(Builder&, Inst*)>& body) {
  Inst* stretch = builder.if_(is_at(builder, kRunning));
  Builder inside = builder.in(stretch->blocks[0]);
  body(inside, stretch);
  if (!inside.terminated()) inside.exit(stretch);
  builder.in(stretch->blocks[1]).exit(stretch);
}

void Flattener::give_homes(const Values& values) {
  for (const Value* value : values) homes_[value] = make_cell(value->type, value->name);
}

Value* Flattener::recall(Builder& builder, const Value* value) {
  return builder.convert(read(builder, homes_[value]), value->scalar());
}

void Flattener::fetch(Values& operands, Builder& builder) {
  for (Value*& operand : operands) {
    --uses_left_[operand];
    operand = homes_[operand] ? recall(builder, operand) : values_(operand);
  }
}

void Flattener::assign(const Values& receivers, const Values& values, Builder& builder) {
  for (size_t i = 0; i < values.size(); ++i) write(builder, homes_[receivers[i]], values[i]);
}

Value* Flattener::is_at(Builder& builder, uint32_t place) {
  return builder.binary(Op::Eq, read(builder, parked_), builder.u32(place));
}

void Flattener::wake(Builder& builder, uint32_t place) {
  Value* waits_here = is_at(builder, place);
  write(builder, parked_, builder.select(read(builder, parked_), builder.u32(kRunning), waits_here));
}

void Flattener::flatten(Inst& construct, Builder& builder) {
  is_flat_[&construct] = true;
  give_homes(construct.results);
  give_homes(construct.blocks[0].parameters);
  if (!construct.operands.empty()) {
    while_running(builder, [&](Builder& inside, const Inst*) {
      fetch(construct.operands, inside);
      if (construct.op == Op::Loop) return assign(construct.blocks[0].parameters, construct.operands, inside);
      write(inside, parked_,
            inside.select(inside.u32(at_else(construct)), inside.u32(kRunning), construct.operands[0]));
    });
  }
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

void Flattener::flatten(const Block& block, Builder& builder) {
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

void Flattener::move_stretch(std::span<Inst* const> insts, Builder& builder, Inst* stretch) {
  const auto redirect = [&](Inst& inst, Builder& at) {
    fetch(inst.operands, at);
    if (!inst.target || !is_flat_[inst.target]) return keep(inst, at);
    assign(inst.op == Op::Exit ? inst.target->results : inst.target->blocks[0].parameters, inst.operands, at);
    if (inst.op == Op::Exit) write(at, parked_, at.u32(at_end(*inst.target)));
    at.exit(stretch);
  };
  for (Inst* inst : insts) {
    redirect(*inst, builder);
    for (Block& inner : inst->blocks) rebuild_all(builder.module(), inner, redirect);
  }
  if (builder.terminated()) return;
  Values crossing;
  for (const Inst* inst : insts) {
    std::ranges::copy_if(inst->results, std::back_inserter(crossing),
                         [&](const Value* result) { return uses_left_[result] != 0; });
  }
  give_homes(crossing);
  assign(crossing, crossing, builder);
}

}  // namespace lanework::passes

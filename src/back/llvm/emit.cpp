#include "back/llvm/emit.h"

#include <cstddef>

#include "back/llvm/regions.h"
#include "passes/shared_code.h"

namespace lanework::llvm {
namespace {

using ir::Inst;
using ir::Op;

/// Emits what runs once for a workgroup, and hands the rest to the regions.
class WorkgroupEmitter {
 public:
  WorkgroupEmitter(Code& code, const ir::Module& module, GangValues& values, GangEmitter& gang,
                   Regions& regions)
      : code_(code), values_(values), gang_(gang), regions_(regions), shared_(module) {}

  void emit(const ir::Block& block) {
    for (const Inst* inst : block.insts) {
      if (!shared_.is_shared(*inst)) {
        regions_.emit_for_each_gang(*inst);
      } else if (inst->is(ir::kConstruct)) {
        emit_construct(*inst);
      } else if (inst->target) {
        emit_jump(*inst);
      } else {
        if (!passes::is_steady(*inst)) regions_.close();
        if (!inst->results.empty()) regions_.emit_once(*inst);
      }
    }
  }

 private:
  struct Frame {
    Code::Label top;
    Code::Label end;
    size_t first_region = 0;
  };

  void emit_construct(const Inst& construct) {
    const ir::Values& parameters = construct.blocks[0].parameters;
    if (construct.op == Op::Loop) pass(parameters, construct.operands, nullptr);
    regions_.close();
    const Frame frame = frames_[&construct] = {code_.label(), code_.label(), regions_.count()};
    if (construct.op == Op::If) {
      const Code::Label otherwise = code_.label();
      code_.require(values_.scalar(construct.operands[0]), otherwise);
      emit(construct.blocks[0]);
      code_.start(otherwise);
    } else {
      code_.jump(frame.top);
      code_.start(frame.top);
      receive(parameters);
    }
    emit(construct.blocks.back());
    code_.start(frame.end);
    receive(construct.results);
  }

  void emit_jump(const Inst& jump) {
    const Frame frame = frames_[jump.target];
    const bool repeats = jump.op == Op::Repeat;
    pass(repeats ? jump.target->blocks[0].parameters : jump.target->results, jump.operands,
         repeats ? &frame : nullptr);
    if (repeats) gang_.poll();
    code_.jump(repeats ? frame.top : frame.end);
  }

  Val variable_of(const ir::Value* value) {
    if (!variables_[value]) variables_[value] = code_.variable(Ty::of(value->scalar()));
    return variables_[value];
  }

  /// Ends the open region. `round` is the loop, if the values go round one.
  void pass(const ir::Values& receivers, const ir::Values& given, const Frame* round) {
    ir::Values own_receivers;
    ir::Values own_given;
    for (size_t i = 0; i < receivers.size(); ++i) {
      if (shared_.is_shared(receivers[i])) continue;
      own_receivers.push_back(receivers[i]);
      own_given.push_back(given[i]);
    }
    round ? regions_.pass_round(own_receivers, own_given, round->first_region)
          : regions_.pass(own_receivers, own_given);
    regions_.close();
    for (size_t i = 0; i < receivers.size(); ++i) {
      if (shared_.is_shared(receivers[i])) code_.store(values_.scalar(given[i]), variable_of(receivers[i]));
    }
  }

  void receive(const ir::Values& receivers) {
    for (const ir::Value* value : receivers) {
      if (!shared_.is_shared(value)) continue;
      values_.define(value, code_.load(Ty::of(value->scalar()), variable_of(value)));
      values_.pin(value);
    }
  }

  Code& code_;
  GangValues& values_;
  GangEmitter& gang_;
  Regions& regions_;
  passes::SharedCode shared_;
  ir::SideTable<Inst, Frame> frames_;
  ir::SideTable<ir::Value, Val> variables_;
};

}  // namespace

EmittedKernel emit(const ir::Module& module, const passes::GangPlan& plan) {
  Code code;
  const auto argument = [&](Ty type, size_t offset) {
    return code.load(type, code.offset({kPtr, "%arguments"}, static_cast<int64_t>(offset)));
  };
  WorkgroupInputs inputs{.cancelled = argument(kPtr, offsetof(KernelArguments, cancelled)),
                         .abort = code.label()};
  for (size_t axis = 0; axis < 3; ++axis)
    inputs.count[axis] = argument(kI32, offsetof(KernelArguments, workgroups) + 4 * axis);

  const uint32_t gangs = (module.invocations() + plan.lanes - 1) / plan.lanes;
  const passes::Shapes shapes = passes::Shapes::of_gang(module, plan.lanes);
  Storage storage(code, module, argument(kPtr, offsetof(KernelArguments, buffers)), {kPtr, "%variables"},
                  plan.is_cut ? gangs : 1);
  GangValues values(code, shapes, plan.lanes);
  GangEmitter gang(code, module, values, storage, inputs);
  Regions regions(code, values, gang, {kPtr, "%kept"}, gangs);

  const Val x = code.variable(kI32);
  const Code::Label next_workgroup = code.label();
  code.store({kI32, "%first_x"}, x);
  code.jump(next_workgroup);
  code.start(next_workgroup);
  gang.poll();
  inputs.id = {code.load(kI32, x), Val{kI32, "%y"}, Val{kI32, "%z"}};
  for (const ir::Variable* variable : module.variables) {
    if (variable->space == ir::Space::Workgroup && variable->needs_zeroing) storage.clear(variable);
  }

  const ir::Block& body = module.entry().body;
  if (plan.is_cut) {
    WorkgroupEmitter(code, module, values, gang, regions).emit(body);
  } else {
    for (const Inst* inst : std::span(body.insts).first(body.insts.size() - 1))
      regions.emit_for_each_gang(*inst);
  }
  regions.close();

  const Val next_x = code.binary("add", inputs.id[0], 1);
  code.store(next_x, x);
  code.branch(code.compare("ne", next_x, Val{kI32, "%end_x"}), next_workgroup, inputs.abort);
  code.start(inputs.abort);
  code.line("ret void");

  const KernelLayout layout{storage.scratch_bytes(), regions.finish(), code.stack_bound(),
                            plan.merged_workgroups};
  return {code.finish(fmt::format(
              "define void @{}(ptr noalias %arguments, ptr noalias align 64 %variables, ptr noalias align 64 "
              "%kept, "
              "i32 %first_x, i32 %end_x, i32 %y, i32 %z) nounwind \"min-legal-vector-width\"=\"512\" "
              "\"prefer-vector-width\"=\"512\" \"probe-stack\"=\"inline-asm\"",
              kKernelSymbol)),
          layout};
}

}  // namespace lanework::llvm

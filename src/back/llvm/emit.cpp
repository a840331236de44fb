#include "back/llvm/emit.h"

#include <cstddef>

#include "back/llvm/precondition.h"
#include "back/llvm/regions.h"
#include "passes/cpu/reductions.h"
#include "passes/cpu/shared_code.h"
#include "passes/rewrite.h"

namespace lanework::llvm {
namespace {

using ir::Inst;
using ir::Op;

constexpr std::string_view kParameters =
    "ptr noalias %arguments, ptr noalias align 64 %variables, ptr noalias align 64 %kept, i32 %first_x, "
    "i32 %end_x, i32 %y, i32 %z";
// Without a frame pointer LLVM cannot align the stack for what it spills, and most spills would span two
// cache lines.
constexpr std::string_view kAttributes =
    R"(nounwind "frame-pointer"="all" "min-legal-vector-width"="512" "prefer-vector-width"="512" "probe-stack"="inline-asm")";

/// Loads a member of KernelArguments.
Val argument(Code& code, Ty type, size_t offset) {
  return code.load(type, code.offset({kPtr, "%arguments"}, static_cast<int64_t>(offset)));
}

/// Emits the code that runs once per workgroup, and delegates the per-gang code to `Regions`.
class WorkgroupEmitter {
 public:
  WorkgroupEmitter(Code& code, const ir::Module& module, GangValues& values, GangEmitter& gang,
                   Regions& regions)
      : code_(code), module_(module), values_(values), gang_(gang), regions_(regions), shared_(module) {}

  void emit(const ir::Block& block) {
    for (const Inst* inst : block.insts) {
      if (!shared_.is_shared(*inst)) {
        passes::Reach reach = passes::reach_of(module_, *inst);
        if (reach.limit && !shared_.is_shared(reach.limit)) reach.limit = nullptr;
        regions_.emit_within(reach, *inst);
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

  /// Assigns values to a construct's phis and closes the open region. `round` is the loop if this is its back
  /// edge, and otherwise null.
  void pass(const ir::Values& receivers, const ir::Values& given, const Frame* round) {
    ir::Values own_receivers;
    ir::Values own_given;
    for (size_t i = 0; i < receivers.size(); ++i) {
      if (shared_.is_shared(receivers[i])) continue;
      own_receivers.push_back(receivers[i]);
      own_given.push_back(given[i]);
    }
    round ? regions_.pass_on_back_edge(own_receivers, own_given, round->first_region)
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
  const ir::Module& module_;
  GangValues& values_;
  GangEmitter& gang_;
  Regions& regions_;
  passes::SharedCode shared_;
  ir::SideTable<Inst, Frame> frames_;
  ir::SideTable<ir::Value, Val> variables_;
};

Reductions reductions_of(const ir::Module& module) {
  using Merge = Reduction::Merge;
  Reductions reductions;
  const std::vector<passes::Reduction> found = passes::find_reductions(module);
  for (size_t i = 0; i < std::min(found.size(), reductions.size()); ++i) {
    const bool is_signed = lanework::is_signed(found[i].scalar);
    reductions[i].bytes = size_of(found[i].scalar);
    reductions[i].slot = found[i].buffer->slot;
    switch (found[i].merge) {
      case Op::And: reductions[i].merge = Merge::And; break;
      case Op::Or: reductions[i].merge = Merge::Or; break;
      case Op::Xor: reductions[i].merge = Merge::Xor; break;
      case Op::Min: reductions[i].merge = is_signed ? Merge::SignedMin : Merge::UnsignedMin; break;
      case Op::Max: reductions[i].merge = is_signed ? Merge::SignedMax : Merge::UnsignedMax; break;
      default: reductions[i].merge = Merge::Add;
    }
  }
  return reductions;
}

void mark_private(Code& code, const Reductions& reductions, Storage& storage) {
  for (size_t i = 0; i < reductions.size() && reductions[i].merge != Reduction::Merge::None; ++i) {
    const Val bits = argument(code, kI32, offsetof(KernelArguments, privatized_reductions));
    storage.set_private(reductions[i].slot, code.compare("ne", code.binary("and", bits, 1 << i), 0));
  }
}

void for_each_workgroup(Code& code, WorkgroupInputs& inputs, const Code::Body& body) {
  const Val x = code.variable(kI32);
  const Code::Label top = code.label();
  code.store({kI32, "%first_x"}, x);
  code.jump(top);
  code.start(top);
  inputs.id = {code.load(kI32, x), Val{kI32, "%y"}, Val{kI32, "%z"}};
  body();
  const Val next = code.binary("add", inputs.id[0], 1);
  code.store(next, x);
  code.require(code.compare("eq", next, Val{kI32, "%end_x"}), top);
}

/// Emits a fence after non-temporal stores, which are otherwise unordered with the store that tells other
/// threads that the work is done.
void fence_streams(Code& code, const ir::Module& module, const Storage& storage, const Traffic& traffic) {
  for (const ir::Variable* buffer : module.buffers()) {
    if (!buffer->writable || !traffic.may_stream(buffer)) continue;
    code.choose(
        storage.outgrows_caches(buffer), [&] { return code.line("fence seq_cst"), Vals{}; },
        [] { return Vals{}; }, Code::Odds::Even);
  }
}

WorkgroupRun source_workgroups(Code& code, const WorkgroupInputs& inputs, uint32_t factor) {
  const auto wide = [&](const char* name) { return code.cast("zext", Val{kI32, name}, kI64); };
  WorkgroupRun run{.first = {code.binary("mul", wide("%first_x"), factor), wide("%y"), wide("%z")}};
  run.last = {code.binary("sub", code.binary("mul", wide("%end_x"), factor), 1), run.first[1], run.first[2]};
  for (size_t axis = 0; axis < 3; ++axis) run.count[axis] = code.cast("zext", inputs.count[axis], kI64);
  return run;
}

}  // namespace

EmittedModule emit_version(const passes::CpuSource& source, const passes::CpuVersion& version,
                           std::string_view prefix) {
  const ir::Module& module = version.module;
  const passes::GangPlan& plan = version.plan;
  Code code(source.unit.has_fma);
  ir::require_form(module.form, "the LLVM back end", ir::form::kForCpu);
  WorkgroupInputs inputs{.cancelled = argument(code, kPtr, offsetof(KernelArguments, cancelled)),
                         .abort = code.label()};
  for (size_t axis = 0; axis < 3; ++axis)
    inputs.count[axis] = argument(code, kI32, offsetof(KernelArguments, workgroups) + 4 * axis);
  const uint32_t gangs = (module.invocations() + plan.lanes - 1) / plan.lanes;
  Storage storage(code, module, argument(code, kPtr, offsetof(KernelArguments, buffers)),
                  {kPtr, "%variables"}, plan.is_cut ? gangs : 1);
  const Reductions reductions = reductions_of(source.module);
  mark_private(code, reductions, storage);
  const Code::Label refuse = code.label();
  if (version.precondition)
    require(code, *version.precondition, source_workgroups(code, inputs, plan.merged_workgroups), storage,
            refuse);

  const passes::Shapes shapes = passes::Shapes::of_gang(module, plan.lanes);
  const Traffic traffic(version, shapes);
  GangValues values(code, module, shapes, plan.lanes, source.unit);
  GangEmitter gang(code, module, values, storage, traffic, source.unit, inputs);
  Regions regions(code, module, values, gang, {kPtr, "%kept"});

  if (traffic.goes_by_rows()) regions.open();
  for_each_workgroup(code, inputs, [&] {
    gang.poll();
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
    if (!traffic.goes_by_rows()) regions.close();
  });
  regions.close();
  code.jump(inputs.abort);

  code.start(inputs.abort);
  fence_streams(code, module, storage, traffic);
  code.line("ret i1 true");
  code.start(refuse);
  code.line("ret i1 false");
  const KernelLayout layout{.variable_bytes = storage.scratch_bytes(),
                            .kept_bytes = regions.finish(),
                            .stack_bytes = code.stack_bound(),
                            .merged_workgroups = plan.merged_workgroups,
                            .most_merged = source.most_merged,
                            .invocations = module.invocations(),
                            .reductions = reductions,
                            .strips = traffic.strips(),
                            .may_wait = passes::may_wait(source.module),
                            .is_fast = version.precondition.has_value()};
  return {
      code.finish(fmt::format("define zeroext i1 @{}{}({}) {}", prefix,
                              version.precondition ? kFastSymbol : kGeneralSymbol, kParameters, kAttributes)),
      layout, code.calls_library()};
}

}  // namespace lanework::llvm

#include "check/inspector.h"

#include <fmt/format.h>

#include <chrono>

#include "check/bounds.h"
#include "check/names.h"
#include "check/numbers.h"
#include "check/shared_memory.h"
#include "runtime/interp/layout.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;

/// What an instruction costs beside its invocations.
constexpr uint32_t kStepsOfAStop = 16;
constexpr uint32_t kTicksBetweenLooks = 64;

bool is_shared_access(const Inst& inst) {
  return is_access(inst) && !interp::lives_in_columns(inst.operands[0]->type->space);
}

class Inspector final : public interp::Observer {
 public:
  Inspector(const ir::Module& module, const runtime::Dispatch& dispatch, const Inspection& how,
            Findings& findings)
      : how_(how),
        scene_(module, how.subgroup_size, dispatch),
        findings_(findings),
        bounds_(scene_, findings_),
        memory_(scene_, findings_, dispatch.buffers.first(how.only ? 0 : dispatch.buffers.size()),
                how.client) {}

  bool skips(uint64_t workgroup) override { return how_.only && !how_.only(workgroup); }

  Interest interest_in(const Inst& inst) override {
    if (inst.is(ir::kAtomic) || computes_floats(inst)) return {.after = true};
    if (is_shared_access(inst) || Bounds::may_fail(inst) || inst.is(ir::kBarrier) || inst.op == Op::Repeat ||
        inst.op == Op::NoteTexel)
      return {.before = true};
    return Scene::interest_in(inst);
  }

  bool begin_workgroup(Id id, std::span<const std::span<std::byte>> memory) override {
    scene_.begin_workgroup(id, memory);
    memory_.begin_workgroup();
    tick();
    return true;
  }

  void before(const Stop& stop) override {
    steps_ += stop.active.count() + kStepsOfAStop;
    scene_.before(stop);
    switch (stop.inst.op) {
      case Op::Extract: return bounds_.check_extract(stop);
      case Op::Load:
      case Op::Store: return check_access(stop);
      case Op::UniformLoad:
        check_barrier(stop);
        memory_.pass_barrier(Op::WorkgroupBarrier);
        check_access(stop);
        return memory_.pass_barrier(Op::WorkgroupBarrier);
      case Op::WorkgroupBarrier:
      case Op::StorageBarrier:
      case Op::TextureBarrier: memory_.pass_barrier(stop.inst.op); return check_barrier(stop);
      case Op::NoteTexel: return bounds_.check_texel(stop);
      case Op::Repeat: return tick();
      default: return;
    }
  }

  void after(const Stop& stop) override {
    steps_ += stop.active.count() + kStepsOfAStop;
    if (stop.inst.op == Op::Call) return scene_.after(stop);
    stop.inst.is(ir::kAtomic) ? check_access(stop) : check_numbers(stop, scene_, findings_);
  }

  Inspected run(const runtime::Dispatch& dispatch) try {
    if (!interp::observe(scene_.module, how_.subgroup_size, dispatch, *this).finished)
      return {Inspected::End::Cancelled, scene_.workgroup(), steps_};
    memory_.check_outputs();
    return {Inspected::End::Finished, count_workgroups(dispatch), steps_};
  } catch (const Enough&) {
    return {Inspected::End::HadEnough, scene_.workgroup(), steps_};
  }

 private:
  struct Enough {};

  void check_access(const Stop& stop) {
    bounds_.check_access(stop);
    if (is_shared_access(stop.inst)) memory_.check(stop);
  }

  void check_barrier(const Stop& stop) {
    const uint32_t invocations = scene_.module.invocations();
    if (stop.active.count() == invocations) return;
    const Site& site = scene_.site_of(stop.inst);
    findings_.add({Kind::DivergentBarrier, site.line}, scene_.invocation(stop.active.first()), [&] {
      uint32_t absent = 0;
      while (stop.active.mask().contains(absent)) ++absent;
      return Description{
          .finding = {.message = fmt::format("only {} of a workgroup's {} invocations reach this barrier",
                                             stop.active.count(), invocations),
                      .hint = "move the barrier out of the branch, and let no invocation return before it",
                      .events = {scene_.event("barrier", site, stop.active.first(), scene_.workgroup())}},
          .span = stop.inst.origin.span,
          .notes = {fmt::format("invocation {} does not reach it", spell(scene_.invocation(absent)))}};
    });
  }

  void tick() {
    if (how_.has_enough && how_.has_enough(steps_, scene_.workgroup())) throw Enough();
    if (!how_.progress || ++ticks_ % kTicksBetweenLooks != 0 ||
        std::chrono::steady_clock::now() < next_report_)
      return;
    how_.progress(scene_.workgroup());
    next_report_ = std::chrono::steady_clock::now() + kBetweenReports;
  }

  const Inspection& how_;
  Scene scene_;
  Findings& findings_;
  Bounds bounds_;
  SharedMemory memory_;
  uint64_t steps_ = 0;
  uint32_t ticks_ = 0;
  std::chrono::steady_clock::time_point next_report_ = std::chrono::steady_clock::now() + kBetweenReports;
};

}  // namespace

Inspected inspect(const ir::Module& module, const runtime::Dispatch& dispatch, const Inspection& how,
                  Findings& findings) {
  return Inspector(module, dispatch, how, findings).run(dispatch);
}

}  // namespace lanework::check

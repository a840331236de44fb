#include "check/checker.h"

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

constexpr std::chrono::milliseconds kBetweenReports{100};
constexpr uint32_t kTicksBetweenLooks = 64;

bool is_shared_access(const Inst& inst) {
  return is_access(inst) && !interp::lives_in_columns(inst.operands[0]->type->space);
}

class Checker final : public interp::Observer {
 public:
  Checker(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
          const std::function<void(uint64_t)>& progress)
      : scene_(module, subgroup_size, dispatch.workgroups),
        bounds_(scene_, findings_),
        memory_(scene_, findings_, dispatch.buffers),
        progress_(progress) {}

  Interest interest_in(const Inst& inst) override {
    if (inst.is(ir::kAtomic) || computes_floats(inst)) return {.after = true};
    if (is_shared_access(inst) || Bounds::may_fail(inst) || inst.is(ir::kBarrier) || inst.op == Op::Repeat)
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
    scene_.before(stop);
    switch (stop.inst.op) {
      case Op::Extract: return bounds_.check_extract(stop);
      case Op::Load:
      case Op::Store: return check_access(stop);
      case Op::UniformLoad:
        check_barrier(stop);
        memory_.pass_barrier(ir::Space::Workgroup);
        check_access(stop);
        return memory_.pass_barrier(ir::Space::Workgroup);
      case Op::WorkgroupBarrier: memory_.pass_barrier(ir::Space::Workgroup); return check_barrier(stop);
      case Op::StorageBarrier: memory_.pass_barrier(ir::Space::Storage); return check_barrier(stop);
      case Op::TextureBarrier: return check_barrier(stop);
      case Op::Repeat: return tick();
      default: return;
    }
  }

  void after(const Stop& stop) override {
    if (stop.inst.op == Op::Call) return scene_.after(stop);
    stop.inst.is(ir::kAtomic) ? check_access(stop) : check_numbers(stop, scene_, findings_);
  }

  CheckReport finish(bool is_whole) && {
    if (is_whole) memory_.check_outputs();
    CheckReport report = std::move(findings_).report(scene_.source());
    report.finished = is_whole;
    report.workgroups = scene_.workgroup() + (is_whole ? 1 : 0);
    return report;
  }

 private:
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
    if (!progress_ || ++ticks_ % kTicksBetweenLooks != 0 || std::chrono::steady_clock::now() < next_report_)
      return;
    progress_(scene_.workgroup());
    next_report_ = std::chrono::steady_clock::now() + kBetweenReports;
  }

  Scene scene_;
  Findings findings_;
  Bounds bounds_;
  SharedMemory memory_;
  const std::function<void(uint64_t)>& progress_;
  uint32_t ticks_ = 0;
  std::chrono::steady_clock::time_point next_report_ = std::chrono::steady_clock::now() + kBetweenReports;
};

}  // namespace

CheckReport check(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                  const std::function<void(uint64_t workgroups)>& progress) {
  Checker checker(module, subgroup_size, dispatch, progress);
  const runtime::Outcome outcome = interp::observe(module, subgroup_size, dispatch, checker);
  return std::move(checker).finish(outcome.finished);
}

}  // namespace lanework::check

#include "back/llvm/remarks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "back/llvm/memory.h"
#include "passes/cpu/shapes.h"
#include "passes/rewrite.h"

namespace lanework::llvm {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;
using passes::is_access;
using passes::Pattern;
using Form = Remark::Form;
using Topic = Remark::Topic;

bool is_checked(const Inst& access) { return !access.operands[1]->is_constant(); }

std::string reason_for(const Value* value) {
  const Inst& def = *value->def;
  if (value->kind == Value::Kind::Parameter) return "changes differently in each lane as a loop goes round";
  if (def.is(ir::kConstruct)) return "depends on a branch or on how often a loop goes round";
  if (def.place.variable) return fmt::format("is loaded from '{}'", def.place.variable->name);
  if (def.is(ir::kSubgroup)) return "comes from a subgroup operation";
  if (def.op == Op::Mul) return "has a stride that is known only at run time";
  if (def.op == Op::Div || def.op == Op::Rem)
    return "is divided by a number that splits each gang differently";
  if (is_float(value->scalar())) return "is worked out in floating point";
  return fmt::format("loses its pattern in '{}'", name_of(def.op));
}

class RemarkCollector {
 public:
  explicit RemarkCollector(const passes::CpuKernel& kernel)
      : version_(kernel.usual()),
        unit_(kernel.source.unit),
        shapes_(passes::Shapes::of_gang(version_.module, version_.plan.lanes)),
        width_(std::min(version_.plan.lanes, kernel.source.unit.lanes)) {
    ir::walk(kernel.general.module.entry().body, [&](const Inst& inst) {
      if (is_access(inst) && is_checked(inst)) checked_in_general_.insert(inst.origin.span.begin);
    });
    ir::walk(version_.module.entry().body, [&](const Inst& inst) { note_sources(inst); });
  }

  std::vector<Remark> run() const {
    std::vector<Remark> remarks;
    ir::walk(version_.module.entry().body, [&](const Inst& inst) {
      if (is_access(inst)) {
        remarks.push_back(on_access(inst));
      } else if (inst.op == Op::If) {
        remarks.push_back({inst.origin, Topic::Branch, form_if(!shapes_.is_uniform(inst.operands[0]))});
      } else if (inst.is(ir::kPrimitive) || (inst.is(ir::kSubgroup) && !inst.is(ir::kFence))) {
        const bool is_vector = inst.is(ir::kSubgroup) || shapes_.of(inst.result()).is_varying();
        remarks.push_back({inst.origin, Topic::Arithmetic, form_if(is_vector)});
      }
    });
    return remarks;
  }

 private:
  Form form_if(bool is_vector) const { return is_vector && width_ > 1 ? Form::Vector : Form::Scalar; }

  Remark on_access(const Inst& access) const {
    const Topic topic = access.op == Op::Read    ? Topic::Load
                        : access.op == Op::Write ? Topic::Store
                                                 : Topic::Atomic;
    Remark remark{access.origin, topic, form_of(access), Remark::Check::Kept, access.place.variable->name};
    if (!is_checked(access))
      remark.check = checked_in_general_.contains(access.origin.span.begin) ? Remark::Check::Hoisted
                                                                            : Remark::Check::Proved;
    if (const Inst* division =
            remark.form == Form::EachLane ? nullptr : guessed_division(access.operands[0])) {
      // A run-time divisor rarely gives all lanes the same address, so report the slow case.
      const bool is_hoped_scalar = remark.form == Form::Scalar;
      if (is_hoped_scalar) remark.form = Form::EachLane;
      remark.reason =
          fmt::format("the index is divided by a number that is known only at run time, so lanes {}",
                      is_hoped_scalar ? "share one access only if they get the same quotient"
                                      : "go one by one if they get different quotients");
      remark.cause = division->origin.span;
      return remark;
    }
    if (remark.form != Form::EachLane) return remark;
    if (topic == Topic::Atomic) {
      remark.reason = "the lanes may name different places";
      remark.cause = access.origin.span;
    } else {
      const Value* culprit = first_scattered(access.operands[0]);
      remark.reason = "the index " + reason_for(culprit);
      remark.cause = culprit->def->origin.span;
    }
    return remark;
  }

  /// Whether most lanes of a register have no known offset from each other.
  bool is_scattered(const Value* value) const {
    const Pattern* pattern = shapes_.of(value).pattern;
    return !pattern || std::ranges::count_if(pattern->leaders(),
                                             [&](uint32_t leader) { return leader < width_; }) > width_ / 2;
  }

  Form form_of(const Inst& access) const {
    const Value* index = access.operands[0];
    if (width_ == 1 || shapes_.is_uniform(index)) return Form::Scalar;
    if (shapes_.of(index).is_varying() && is_table_lookup(access, unit_, version_.plan.lanes))
      return Form::Shuffle;
    if (access.is(ir::kAtomic) || is_scattered(index)) return Form::EachLane;
    const Value* first = passes::scalars_of(access)[0];
    const std::vector<Pattern::Lane>& lanes = shapes_.of(index).pattern->lanes;
    const auto steps_by = [&](int64_t bytes) {
      for (uint32_t lane = 1; lane < lanes.size(); ++lane) {
        const int64_t step = (int64_t{lanes[lane].offset} - lanes[lane - 1].offset) * access.place.scale;
        if (lane % width_ != 0 && (lanes[lane].leader != lanes[lane - 1].leader || step != bytes))
          return false;
      }
      return true;
    };
    if (steps_by(0)) return Form::Scalar;
    const bool is_one_scalar = access.results.size() + access.operands.size() == 3;
    return is_one_scalar && steps_by(static_cast<int64_t>(first->type->size)) ? Form::Vector : Form::Shuffle;
  }

  /// Returns the division by a run-time value that an index's pattern speculates on, or null.
  const Inst* guessed_division(const Value* index) const {
    std::set<const Value*> seen;
    for (std::vector pending{index}; width_ > 1 && !pending.empty();) {
      const Value* value = pending.back();
      pending.pop_back();
      if (!shapes_.of(value).guarded || !seen.insert(value).second) continue;
      const Inst& def = *value->def;
      if (shapes_.guess(def) == passes::Guess::SameQuotient && !def.operands[1]->is_constant()) return &def;
      pending.insert(pending.end(), sources_[value].begin(), sources_[value].end());
    }
    return nullptr;
  }

  /// Records the values that each value is computed from. Loops and uniform constructs only forward values.
  void note_sources(const Inst& inst) {
    if (inst.is(ir::kPrimitive)) sources_[inst.result()].assign(inst.operands.begin(), inst.operands.end());
    const bool passes_on = inst.op == Op::Exit && !shapes_.diverges(*inst.target);
    if (inst.op != Op::Loop && !passes_on) return;
    const ir::Values& receivers = passes_on ? inst.target->results : inst.blocks[0].parameters;
    for (size_t i = 0; i < receivers.size(); ++i) sources_[receivers[i]].push_back(inst.operands[i]);
  }

  const Value* first_scattered(const Value* value) const {
    while (true) {
      const std::vector<const Value*>& sources = sources_[value];
      const auto source = std::ranges::find_if(sources, [&](const Value* one) { return is_scattered(one); });
      if (source == sources.end()) return value;
      value = *source;
    }
  }

  const passes::CpuVersion& version_;
  passes::VectorUnit unit_;
  passes::Shapes shapes_;
  uint32_t width_;
  std::set<uint32_t> checked_in_general_;
  ir::SideTable<Value, std::vector<const Value*>> sources_;
};

}  // namespace

std::vector<Remark> remarks_on(const passes::CpuKernel& kernel) { return RemarkCollector(kernel).run(); }

}  // namespace lanework::llvm

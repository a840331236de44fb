// Turns the compiler's optimisation remarks into an explanation for the user.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "back/llvm/remarks.h"
#include "base/wording.h"
#include "passes/rewrite.h"
#include "runtime/backend.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/targets.h"

namespace lanework::cpu {
namespace {

using Check = llvm::Remark::Check;
using Form = llvm::Remark::Form;
using Topic = llvm::Remark::Topic;

constexpr size_t kMostColumns = 100;

const char* name_of(Topic topic) {
  switch (topic) {
    case Topic::Load: return "load";
    case Topic::Store: return "store";
    case Topic::Atomic: return "atomic";
    case Topic::Branch: return "branch";
    default: return "arithmetic";
  }
}

const char* name_of(Check check) {
  switch (check) {
    case Check::Proved: return "removed";
    case Check::Hoisted: return "hoisted";
    case Check::Kept: return "kept";
    default: return "";
  }
}

const char* verdict_on(Topic topic, Form form) {
  if (topic == Topic::Branch) return form == Form::Scalar ? "uniform" : "masked";
  switch (form) {
    case Form::Scalar: return "scalar";
    case Form::Vector: return "vector";
    case Form::Shuffle: return "shuffle";
    default: return topic == Topic::Load ? "gather" : topic == Topic::Store ? "scatter" : "serial";
  }
}

std::vector<Remark> folded(const std::vector<llvm::Remark>& remarks, const Source& source) {
  struct Group {
    uint32_t first_offset = UINT32_MAX;
    Remark remark;
  };
  std::map<std::tuple<uint32_t, Topic, Form, Check, std::string_view, std::string_view>, Group> groups;
  for (const auto& [origin, topic, form, check, variable, reason, cause] : remarks) {
    if (!origin.span.known()) continue;
    const uint32_t line = source.line_of(origin.span.begin);
    auto& [first_offset, remark] = groups[{line, topic, form, check, variable, reason}];
    first_offset = std::min(first_offset, origin.span.begin);
    if (remark.count++ != 0) continue;
    const Position place = source.position_of_line(line);
    const Position blamed =
        cause.known() ? source.position_of_line(source.line_of(cause.begin)) : Position{.line = 0};
    remark = {.file = std::string(place.file),
              .line = place.line,
              .source = printable(source.text(source.line(line)), kMostColumns),
              .count = 1,
              .topic = name_of(topic),
              .verdict = verdict_on(topic, form),
              .variable = std::string(variable),
              .bounds_check = name_of(check),
              .reason = reason,
              .reason_file = std::string(blamed.file),
              .reason_line = blamed.line};
  }

  std::vector<Group*> in_order;
  for (auto& [key, group] : groups) in_order.push_back(&group);
  std::ranges::stable_sort(in_order, {}, &Group::first_offset);
  std::vector<Remark> all;
  for (Group* group : in_order) {
    group->remark.column = source.position(group->first_offset).column;
    all.push_back(std::move(group->remark));
  }
  return all;
}

std::string why_this_gang(const passes::CpuVersion& version, const ir::CompileOptions& options) {
  const uint32_t lanes = version.plan.lanes;
  if (passes::uses(version.module, ir::kSubgroup))
    return "The gang is the subgroup, since the kernel has subgroup operations or fences.";
  if (options.lanes != 0) return "This many lanes were asked for.";
  if (version.module.invocations() == 1)
    return "A workgroup has one invocation, and cannot share a gang with its neighbours.";
  if (lanes == 1)
    return "By the cost estimate, vectors would not repay their gathers and masks. Ask for lanes to see "
           "those.";
  if (lanes >= version.module.invocations()) return "The gang is the whole workgroup.";
  return "By the cost estimate, a wider gang would not repay its registers and its code.";
}

std::vector<std::string> notes_on(const passes::CpuKernel& kernel, const ir::CompileOptions& options) {
  const ir::Module& module = kernel.usual().module;
  const passes::GangPlan& plan = kernel.usual().plan;
  std::vector<std::string> notes{why_this_gang(kernel.usual(), options)};
  if (plan.merged_workgroups > 1)
    notes.push_back(fmt::format("{} neighbouring workgroups along x run as one, since each is narrow.",
                                plan.merged_workgroups));
  const uint32_t row = module.workgroup_size[plan.runs_along_y ? 1 : 0];
  if (plan.runs_along_y) notes.emplace_back("Lanes run along y, which suits the accesses better than x.");
  if (plan.spreads_components)
    notes.emplace_back("Each invocation takes four lanes, one for each component of its vectors.");
  if (plan.padded_row != 0)
    notes.push_back(fmt::format("Rows of {} invocations are padded to {} lanes.", plan.padded_row, row));
  if (row < std::min(plan.lanes, module.invocations()))
    notes.push_back(
        fmt::format("A gang spans several {} of {}.", plan.runs_along_y ? "columns" : "rows", row));
  if (plan.is_cut) {
    notes.push_back(fmt::format("A workgroup's {} gangs take turns between barriers.",
                                (module.invocations() + plan.lanes - 1) / plan.lanes));
  }
  if (kernel.fast) {
    notes.emplace_back("This is the fast version, for workgroups that pass the hoisted checks.");
    notes.push_back(fmt::format("The others, such as those at an edge, run a general one with gangs of {}.",
                                kernel.general.plan.lanes));
  }
  return notes;
}

}  // namespace
}  // namespace lanework::cpu

namespace lanework::runtime {

Explanation cpu_explanation(ir::Module module, const ir::CompileOptions& options) {
  const passes::CpuKernel kernel =
      passes::lower_for_cpu(std::move(module), options, cpu::vector_unit(cpu::host_target()));
  return {kernel.usual().plan.lanes, kernel.source.unit.lanes, cpu::notes_on(kernel, options),
          cpu::folded(llvm::remarks_on(kernel), *kernel.source.module.source)};
}

}  // namespace lanework::runtime

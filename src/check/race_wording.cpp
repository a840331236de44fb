#include "check/race_wording.h"

#include <fmt/format.h>

namespace lanework::check {
namespace {

template <typename Test>
bool has_instruction(const ir::Module& module, Test test) {
  bool found = false;
  for (const ir::Function* function : module.functions)
    ir::walk(function->body, [&](const ir::Inst& inst) { found |= test(inst); });
  return found;
}

/// Returns whether two accesses are the read and the write of one update, such as `total[0] += x`.
bool is_one_update(const RacingAccess& a, const RacingAccess& b, const Source& source) {
  const auto [read, write] = is_write(a.use) ? std::pair(&b, &a) : std::pair(&a, &b);
  return !is_write(read->use) && a.site->line == b.site->line &&
         source.text(write->site->inst->origin.span).starts_with(source.text(read->site->inst->origin.span));
}

bool is_hlsl(const ir::Module& module) { return module.source->provenance().is_hlsl; }

std::string_view spell_barrier(ir::Op barrier, const ir::Module& module) {
  if (!is_hlsl(module)) return name_of(barrier);
  return barrier == ir::Op::WorkgroupBarrier ? "GroupMemoryBarrierWithGroupSync"
                                             : "DeviceMemoryBarrierWithGroupSync";
}

std::string hint_for(const RacingAccess& earlier, const RacingAccess& later, const ir::Module& module) {
  if (earlier.variable != later.variable) return "give the two bindings buffers of their own";
  if (earlier.is_other_component || later.is_other_component)
    return "let one invocation write the whole vector, or use an array of scalars";
  if (is_one_update(earlier, later, *module.source))
    return "several invocations update one element, and updates get lost: use an atomic, or a reduction";
  constexpr const char* kOwnElements =
      "give each invocation an element of its own, let only one of them write, or use an atomic";
  const bool is_one_store = earlier.site == later.site;
  if (earlier.workgroup != later.workgroup) {
    return is_one_store ? kOwnElements
                        : "no barrier orders two workgroups, nor does an atomic: write to another buffer, "
                          "split the work into "
                          "two dispatches, or make both accesses atomic";
  }
  const std::string_view right = spell_barrier(barrier_for(*later.variable), module);
  std::string hint = fmt::format("put a {}() between the two", right);
  if (is_one_store) {
    hint = fmt::format("{}; if they are in different rounds of a loop, {}", kOwnElements, hint);
  } else if (earlier.site->line == later.site->line && !is_write(earlier.use)) {
    hint = fmt::format("read into a {}, call {}(), and then write", is_hlsl(module) ? "variable" : "'let'",
                       right);
  }
  for (const ir::Op wrong : {ir::Op::WorkgroupBarrier, ir::Op::StorageBarrier, ir::Op::TextureBarrier}) {
    if (spell_barrier(wrong, module) == right ||
        !has_instruction(module, [&](const ir::Inst& inst) { return inst.op == wrong; }))
      continue;
    hint += fmt::format("; {}() does not order {} memory", spell_barrier(wrong, module),
                        later.variable->texture ? "texture" : name_of(later.variable->space));
    break;
  }
  if (has_instruction(module, [](const ir::Inst& inst) { return inst.is(ir::kFence); }))
    hint += "; a barrier without 'WithGroupSync' is only a fence, and makes no thread wait";
  return hint;
}

Finding::Event event_of(const RacingAccess& party, const Scene& scene) {
  Finding::Event event = scene.event(name_of(party.use), *party.site, party.lane, party.workgroup);
  event.element = party.element;
  return event;
}

}  // namespace

Description describe_race(const RacingAccess& earlier, const RacingAccess& later, bool is_same_value,
                          const Scene& scene) {
  const auto verb = [](const RacingAccess& party) { return is_write(party.use) ? "write" : "read"; };
  Description found{
      {.message = fmt::format("{}-after-{} race on {}", verb(later), verb(earlier), later.element),
       .hint = hint_for(earlier, later, scene.module),
       .variable = std::string(later.variable->name),
       .element = later.element,
       .events = {event_of(later, scene)},
       .same_value = is_same_value},
      later.site->inst->origin.span};
  if (earlier.is_lane_unknown) {
    found.notes.push_back(
        fmt::format("the {} is by another invocation of that workgroup", name_of(earlier.use)));
    return found;
  }
  found.finding.events.push_back(event_of(earlier, scene));
  if (earlier.site->inst != later.site->inst) {
    found.labels.push_back(
        {earlier.site->inst->origin.span,
         fmt::format("it races with this {} of {}", name_of(earlier.use), earlier.element)});
  }

  if (is_same_value) found.notes.emplace_back("both wrote the same value, which still counts as a race");
  if (earlier.is_other_component || later.is_other_component)
    found.notes.emplace_back("a write to one component of a vector may touch the whole vector");
  if (earlier.variable != later.variable) {
    found.notes.push_back(fmt::format("'{}' and '{}' are bound to the same memory", later.variable->name,
                                      earlier.variable->name));
  }
  const bool are_neighbours = earlier.workgroup == later.workgroup &&
                              earlier.lane / scene.subgroup_size == later.lane / scene.subgroup_size;
  if (are_neighbours &&
      has_instruction(scene.module, [](const ir::Inst& inst) { return inst.is(ir::kSubgroup); }))
    found.notes.emplace_back("they are of one subgroup, but its invocations need not move in lockstep");
  return found;
}

}  // namespace lanework::check

#include "check/shared_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "check/names.h"
#include "runtime/interp/layout.h"

namespace lanework::check {
namespace {

using ir::Op;
using ir::Type;
using ir::Variable;

/// The size of the narrowest scalar in a variable, but at most a word.
uint32_t granule_for(const Variable* variable) {
  const ScalarSet scalars = variable->type->made_of;
  return (scalars & scalars_of_size(1)) != 0 ? 1 : (scalars & scalars_of_size(2)) != 0 ? 2 : 4;
}

/// For each vector, a bit for each component that anything uses.
ir::SideTable<ir::Value, uint32_t> find_used_components(const ir::Module& module) {
  ir::SideTable<ir::Value, uint32_t> used;
  const auto visit = [&](const ir::Inst& inst) {
    const bool picks_one =
        inst.op == Op::Extract && !has_unproven_index(inst) && composite_of(inst)->is(Type::Kind::Vector);
    for (const ir::Value* operand : inst.operands)
      used[operand] |= picks_one ? 1U << inst.operands[1]->bits() : UINT32_MAX;
  };
  for (const ir::Function* function : module.functions) ir::walk(function->body, visit);
  return used;
}

struct Extent {
  int64_t begin;
  int64_t end;

  bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
};

}  // namespace

SharedMemory::SharedMemory(Scene& scene, Findings& findings, std::span<const runtime::BoundBuffer> buffers,
                           Client client)
    : scene_(scene),
      findings_(findings),
      client_(client),
      storage_clock_(!buffers.empty()),
      texture_clock_(!buffers.empty()),
      used_components_(find_used_components(scene.module)) {
  if (!buffers.empty()) shadow_buffers(buffers);
  for (const Variable* variable : scene.module.variables) {
    if (variable->space != ir::Space::Workgroup) continue;
    regions_.push_back(
        {{variable->type->size, granule_for(variable), workgroup_clock_, false}, &workgroup_clock_});
    views_[variable] = {{&regions_.back(), 0}};
  }
}

void SharedMemory::shadow_buffers(std::span<const runtime::BoundBuffer> buffers) {
  const auto extent_of = [&](const Variable* variable) {
    const auto begin = reinterpret_cast<intptr_t>(buffers[variable->slot].address);
    return Extent{begin, begin + static_cast<int64_t>(buffers[variable->slot].size)};
  };
  std::vector<Variable*> in_order = scene_.module.buffers();
  std::erase_if(in_order, [](const Variable* variable) { return variable->is_coherent; });
  std::ranges::stable_sort(in_order, {}, [&](const Variable* variable) { return extent_of(variable).begin; });
  std::vector<Extent> written;
  for (const Variable* variable : in_order) {
    if (!variable->writable) continue;
    if (written.empty() || !written.back().overlaps(extent_of(variable)))
      written.push_back(extent_of(variable));
    written.back().end = std::max(written.back().end, extent_of(variable).end);
  }

  for (const Extent& extent : written) {
    std::vector<Variable*> sharers = in_order;
    std::erase_if(sharers, [&](const Variable* variable) { return !extent.overlaps(extent_of(variable)); });
    int64_t granule = 4;
    for (const Variable* variable : sharers)
      granule = std::gcd(std::gcd(granule, granule_for(variable)), extent_of(variable).begin - extent.begin);
    Clock& clock = clock_of(barrier_for(*sharers[0]));
    regions_.push_back(
        {{static_cast<uint64_t>(extent.end - extent.begin), static_cast<uint32_t>(granule), clock, true},
         &clock,
         sharers});
    for (const Variable* variable : sharers)
      views_[variable].push_back({&regions_.back(), extent_of(variable).begin - extent.begin});
  }
}

void SharedMemory::begin_workgroup() {
  for (Clock* clock : {&workgroup_clock_, &storage_clock_, &texture_clock_})
    clock->begin_workgroup(scene_.workgroup());
}

uint32_t SharedMemory::number_of(const Site& site) {
  std::optional<uint32_t>& number = numbers_[&site];
  if (number) return *number;
  const ir::Value* pointer = site.inst->operands[0];
  const Route route = scene_.route_of(pointer, site);
  Access access{&site, route.root->variable, pointer->type->element};
  if (site.inst->is(ir::kAtomic) && (access.bytes_before = bytes_before_pointer(*site.inst)) != 0)
    access.type = type_of_atomic(*site.inst);
  if (site.inst->op == Op::Store && !route.steps.empty() &&
      composite_of(*route.steps.back())->is(Type::Kind::Vector)) {
    access.component = route.steps.back();
    access.type = composite_of(*access.component);
  }
  if (site.inst->op == Op::Load && access.type->is(Type::Kind::Vector) &&
      used_components_[site.inst->result()] != 0)
    access.unused = ~used_components_[site.inst->result()];
  accesses_.push_back(access);
  return *(number = accesses_.size() - 1);
}

const std::vector<uint32_t>& SharedMemory::offsets_in(const Type* type, uint32_t granule_bytes) {
  std::vector<uint32_t>& offsets = offsets_[{type, granule_bytes}];
  if (!offsets.empty()) return offsets;
  for (const interp::Field field : interp::fields_of(type)) {
    for (uint32_t byte = 0; byte < field.size; byte += granule_bytes) offsets.push_back(field.offset + byte);
  }
  return offsets;
}

void SharedMemory::check(const Stop& access) {
  const uint32_t number = number_of(scene_.site_of(access.inst));
  const Use use = use_of(access.inst);
  for (const View& view : views_[accesses_[number].variable]) {
    Shadow& shadow = view.region->shadow;
    if (use == Use::Read) {
      shadow.prepare(use);
      for_each_touch(access, number, view, use, [&](const Touch& touch) { check_read(touch); });
    } else if (use == Use::Write) {
      shadow.prepare(use);
      for_each_touch(access, number, view, use, [&](const Touch& touch) { check_write(touch); });
    } else if (view.region->bindings.size() != 1 || !accesses_[number].type->is(Type::Kind::Atomic)) {
      shadow.prepare(Use::AtomicRead);
      shadow.prepare(Use::AtomicWrite);
      for_each_touch(access, number, view, use, [&](const Touch& touch) { check_atomic(touch); });
    } else if (access.inst.op == Op::AtomicStore) {
      // Only an alias could access a value of atomic type plainly, so this store cannot race.
      shadow.prepare(Use::Write);
      for_each_touch(access, number, view, use, [&](const Touch& touch) {
        touch.for_each_granule([&](uint64_t granule, uint32_t) {
          touch.shadow.note_write(granule, number, touch.lane, Effect::Wrote);
        });
      });
    }
  }
}

template <typename Check>
void SharedMemory::for_each_touch(const Stop& stop, uint32_t number, const View& view, Use use, Check check) {
  const Access& access = accesses_[number];
  Shadow& shadow = view.region->shadow;
  view.region->clock->use();
  Touch touch{
      stop, access, number, view, Shadow::Present(shadow), offsets_in(access.type, shadow.granule_bytes()),
      use};
  const Cell* pointers = stop.operand(0)[0];
  stop.active.for_each([&](uint32_t lane) {
    if (pointers[lane] == interp::kNowhere) return;
    touch.lane = lane;
    touch.start = pointers[lane] - access.bytes_before;
    if (access.component)
      touch.start -= scene_.index_of(*access.component, lane) * static_cast<int64_t>(access.type->stride);
    check(touch);
  });
}

void SharedMemory::check_read(const Touch& touch) {
  const Shadow::Present& shadow = touch.shadow;
  bool races = false;
  bool is_initialized = true;
  touch.for_each_granule([&](uint64_t granule, uint32_t offset) {
    if (shadow.is_settled(granule)) return;
    races |= shadow.races<Use::Read>(granule, touch.lane);
    const bool has_value = touch.access.variable->is_buffer() || shadow.was_written(granule);
    is_initialized &= has_value || touch.is_dropped(offset);
    shadow.note_read(granule, touch.number, touch.lane,
                     has_value);  // Recording the read now overwrites nothing that the reports below need.
  });
  if (races) report_races(touch);
  if (!is_initialized) report_uninitialized(touch);
}

void SharedMemory::check_write(const Touch& touch) {
  bool races = false;
  touch.for_each_granule(
      [&](uint64_t granule, uint32_t) { races |= touch.shadow.races<Use::Write>(granule, touch.lane); });
  const bool is_kept = keeps_value(touch);
  if (races) report_races(touch, is_kept);
  touch.for_each_granule([&](uint64_t granule, uint32_t offset) {
    const Effect effect = is_other_component(touch, offset) ? Effect::WroteOtherComponent
                          : is_kept                         ? Effect::Wrote
                                                            : Effect::Changed;
    touch.shadow.note_write(granule, touch.number, touch.lane, effect);
  });
}

/// A compare-exchange that fails only reads.
void SharedMemory::check_atomic(Touch touch) {
  const Stop& stop = touch.stop;
  if (is_failed_exchange(stop, touch.lane)) touch.use = Use::AtomicRead;
  const bool needs_value = !touch.access.variable->is_buffer() && stop.inst.op != Op::AtomicStore;
  const Shadow::Present& shadow = touch.shadow;
  bool races = false;
  bool is_initialized = true;
  touch.for_each_granule([&](uint64_t granule, uint32_t) {
    races |= is_write(touch.use) ? shadow.races<Use::AtomicWrite>(granule, touch.lane)
                                 : shadow.races<Use::AtomicRead>(granule, touch.lane);
    is_initialized &= !needs_value ||
                      (shadow.was_written(granule) && !shadow.has_only_unordered_atomic(granule, touch.lane));
  });
  if (races) report_races(touch);
  if (!is_initialized) report_uninitialized(touch);
  touch.for_each_granule(
      [&](uint64_t granule, uint32_t) { shadow.note_atomic(touch.use, granule, touch.number, touch.lane); });
}

/// Returns whether the access writes a vector component other than the one at `offset`.
bool SharedMemory::is_other_component(const Touch& touch, uint32_t offset) const {
  return touch.access.component && scene_.index_of(*touch.access.component, touch.lane) !=
                                       static_cast<int64_t>(offset / touch.access.type->stride);
}

/// Reports one race for each kind of earlier access. Prefers a granule that both accesses address directly to
/// one that is only in the same vector.
void SharedMemory::report_races(const Touch& touch, bool keeps_value) {
  for (const Use earlier : {Use::Write, Use::AtomicWrite, Use::Read, Use::AtomicRead}) {
    if (!can_race(earlier, touch.use)) continue;
    std::optional<std::pair<uint32_t, Shadow::Present::Conflict>> best;
    int fewest_indirect = INT32_MAX;
    touch.for_each_granule([&](uint64_t granule, uint32_t offset) {
      if (fewest_indirect == 0 || !touch.shadow.is_unordered(earlier, granule, touch.lane)) return;
      const Shadow::Present::Conflict conflict = touch.shadow.conflict_with(earlier, granule, touch.lane);
      const int indirect = int{is_other_component(touch, offset)} + int{conflict.is_other_component()};
      if (indirect < fewest_indirect) best = {offset, conflict};
      fewest_indirect = std::min(fewest_indirect, indirect);
    });
    if (best) report_race(touch, best->first, best->second, keeps_value && fewest_indirect == 0);
  }
}

void SharedMemory::report_race(const Touch& touch, uint32_t offset, const Shadow::Present::Conflict& conflict,
                               bool keeps_value) {
  const Access& own = touch.access;
  const Access& other = accesses_[conflict.record.access];
  const bool earlier_is_other_component = conflict.is_other_component();
  const bool is_same_value = keeps_value && conflict.use == Use::Write;
  const auto [first_line, last_line] = std::minmax(own.site->line, other.site->line);
  Findings::Entry* entry =
      findings_.count({Kind::Race, first_line, last_line, std::min(own.variable->name, other.variable->name)},
                      scene_.invocation(touch.lane));
  // Keep the existing description, unless it is of a same-value race and this one is not.
  if (!entry || (entry->description && (is_same_value || !entry->description->finding.same_value))) return;

  const View& other_view = *std::ranges::find(views_[other.variable], touch.view.region, &View::region);
  const int64_t other_offset = touch.view.origin + touch.start + offset - other_view.origin;
  const RacingAccess earlier{
      .site = other.site,
      .use = conflict.use,
      .variable = other.variable,
      .element =
          element_at(*other.variable, other_offset,
                     other.component && !earlier_is_other_component ? nullptr : other.type, scene_.buffers),
      .lane = conflict.record.lane,
      .workgroup = touch.view.region->clock->workgroup_at(conflict.record.time),
      .is_other_component = earlier_is_other_component,
      .is_lane_unknown = conflict.is_lane_unknown};
  const RacingAccess later{
      .site = own.site,
      .use = touch.use,
      .variable = own.variable,
      .element = scene_.element_of(scene_.route_of(touch.stop.inst.operands[0], *own.site), touch.lane),
      .lane = touch.lane,
      .workgroup = scene_.workgroup(),
      .is_other_component = is_other_component(touch, offset)};
  entry->description = describe_race(earlier, later, is_same_value, scene_);
}

/// Returns whether a store writes the same value as every earlier write that it could race with. The store
/// has not run yet, so the last such value is in memory, unless it comes from a lower lane of this same
/// store.
bool SharedMemory::keeps_value(const Touch& touch) const {
  const Record* last = nullptr;
  bool has_changed = false;
  touch.for_each_granule([&](uint64_t granule, uint32_t offset) {
    const Record* write = touch.shadow.last_racy_write(granule);
    if (!write || is_other_component(touch, offset)) return;
    last = write;
    has_changed |= write->effect() == Effect::Changed;
  });
  if (!last || has_changed) return !last;

  const Record other = *last;
  const Stop& store = touch.stop;
  const Cell* pointers = store.operand(0)[0];
  const bool is_in_this_store = other.access == touch.number && other.lane < touch.lane &&
                                store.active.mask().contains(other.lane) &&
                                pointers[other.lane] == pointers[touch.lane];
  const std::byte* stored = scene_.memory_of(*touch.access.variable).data() + pointers[touch.lane];
  uint64_t scalar = 0;
  return std::ranges::all_of(interp::fields_of(store.inst.operands[1]->type), [&](interp::Field field) {
    const Cell* values = store.operand(1)[scalar++];
    return std::memcmp(
               &values[touch.lane],
               is_in_this_store ? static_cast<const void*>(&values[other.lane]) : stored + field.offset,
               field.size) == 0;
  });
}

void SharedMemory::report_uninitialized(const Touch& touch) {
  if (client_ == Client::Program) return;
  const Access& access = touch.access;
  findings_.add(
      {Kind::Uninitialized, access.site->line, 0, access.variable->name}, scene_.invocation(touch.lane), [&] {
        const auto was_written = [&](uint32_t offset) {
          return touch.is_dropped(offset) ||
                 touch.shadow.was_written(touch.shadow.granule_at(touch.start + offset));
        };
        const auto unwritten = std::ranges::find_if_not(touch.offsets, was_written);
        const bool is_sure = unwritten != touch.offsets.end();
        const std::string element = element_at(
            *access.variable, touch.start + (is_sure ? *unwritten : 0),
            std::ranges::any_of(touch.offsets, was_written) ? nullptr : access.type, scene_.buffers);
        Description found{
            {.message = element + (is_sure ? " is" : " may be") + " read before anything is written to it",
             .hint = "write it first, and then pass a barrier; WGSL gives zero here, but HLSL, CUDA and some "
                     "WebGPU drivers do not",
             .variable = std::string(access.variable->name),
             .element = element,
             .events = {scene_.event(name_of(touch.use), *access.site, touch.lane, scene_.workgroup())}},
            access.site->inst->origin.span};
        found.finding.events[0].element = element;
        return found;
      });
}

void SharedMemory::check_outputs() {
  const ir::SideTable<ir::Value, PointerUses> uses = find_pointer_uses(scene_.module);
  for (Region& region : regions_) {
    const auto is_read = [&](const Variable* buffer) { return uses[buffer->pointer].is_read; };
    const auto output = std::ranges::find_if(
        region.bindings, [&](const Variable* buffer) { return uses[buffer->pointer].write != nullptr; });
    if (output == region.bindings.end() || std::ranges::any_of(region.bindings, is_read)) continue;
    const Shadow::Present shadow(region.shadow);
    const int64_t origin = views_[*output].front().origin;
    check_coverage(**output, *uses[(*output)->pointer].write, scene_.buffers, client_, findings_,
                   [&](uint64_t offset) {
                     return shadow.was_written(shadow.granule_at(origin + static_cast<int64_t>(offset)));
                   });
  }
}

}  // namespace lanework::check

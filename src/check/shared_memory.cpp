#include "check/shared_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "check/coverage.h"
#include "check/names.h"
#include "runtime/interp/layout.h"

namespace lanework::check {
namespace {

using ir::Op;
using ir::Type;
using ir::Variable;

bool holds_halves(const Type* type) {
  if (type->is(Type::Kind::Struct))
    return std::ranges::any_of(type->members,
                               [](const ir::Member& member) { return holds_halves(member.type); });
  return type->is(Type::Kind::Array) ? holds_halves(type->element) : type->scalar == ir::Scalar::F16;
}

struct Extent {
  int64_t begin;
  int64_t end;

  bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
};

}  // namespace

SharedMemory::SharedMemory(Scene& scene, Findings& findings, std::span<const runtime::BoundBuffer> buffers,
                           uint32_t subgroup_size)
    : scene_(scene), findings_(findings), subgroup_size_(subgroup_size) {
  shadow_buffers(buffers);
  for (const Variable* variable : scene.module.variables) {
    if (variable->space != ir::Space::Workgroup) continue;
    regions_.push_back(
        {{variable->type->size, holds_halves(variable->type) ? 2U : 4U, workgroup_clock_, false}, 1});
    views_[variable] = {{&regions_.back(), 0}};
  }
}

void SharedMemory::shadow_buffers(std::span<const runtime::BoundBuffer> buffers) {
  const auto extent_of = [&](const Variable* variable) {
    const auto begin = reinterpret_cast<intptr_t>(buffers[variable->slot].address);
    return Extent{begin, begin + static_cast<int64_t>(buffers[variable->slot].size)};
  };
  std::vector<Variable*> in_order = scene_.module.buffers();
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
    const bool is_fine = std::ranges::any_of(sharers, [&](const Variable* variable) {
      return holds_halves(variable->type) || (extent_of(variable).begin - extent.begin) % 4 != 0;
    });
    regions_.push_back(
        {{static_cast<uint64_t>(extent.end - extent.begin), is_fine ? 2U : 4U, storage_clock_, true},
         static_cast<uint32_t>(sharers.size())});
    for (const Variable* variable : sharers)
      views_[variable].push_back({&regions_.back(), extent_of(variable).begin - extent.begin});
  }
}

void SharedMemory::begin_workgroup() {
  workgroup_clock_.begin_workgroup(scene_.workgroup());
  storage_clock_.begin_workgroup(scene_.workgroup());
}

uint32_t SharedMemory::number_of(const Site& site) {
  std::optional<uint32_t>& number = numbers_[&site];
  if (number) return *number;
  const ir::Value* pointer = site.inst->operands[0];
  const Route route = scene_.route_of(pointer, site);
  Access access{&site, route.root->variable, pointer->type->element};
  if (site.inst->op == Op::Store && !route.steps.empty() &&
      composite_of(*route.steps.back())->is(Type::Kind::Vector)) {
    access.component = route.steps.back();
    access.type = composite_of(*access.component);
  }
  accesses_.push_back(access);
  return *(number = accesses_.size() - 1);
}

const std::vector<uint32_t>& SharedMemory::offsets_in(const Type* type, uint32_t granule_bytes) {
  std::vector<uint32_t>& offsets = offsets_[{type, granule_bytes}];
  if (!offsets.empty()) return offsets;
  for (const interp::Field field : interp::fields_of(type)) {
    offsets.push_back(field.offset);
    if (!field.is_half && granule_bytes == 2) offsets.push_back(field.offset + 2);
  }
  return offsets;
}

void SharedMemory::check(const Stop& access) {
  const uint32_t number = number_of(scene_.site_of(access.inst));
  const Use use = use_of(access.inst);
  for (const View& view : views_[accesses_[number].variable]) {
    Region& region = *view.region;
    region.is_read |= use != Use::Write && access.inst.op != Op::AtomicStore;
    if (is_write(use) && !region.first_write) region.first_write = &access.inst;
    if (use == Use::Read) check_lanes<Use::Read>(access, access.active, number, view);
    if (use == Use::Write) check_lanes<Use::Write>(access, access.active, number, view);
    if (is_atomic(use)) check_atomic(access, number, view);
  }
}

/// A compare-exchange that fails only reads.
void SharedMemory::check_atomic(const Stop& stop, uint32_t number, const View& view) {
  interp::Mask writers;
  stop.active.for_each([&](uint32_t lane) {
    const bool has_failed =
        stop.inst.op == Op::AtomicCompareExchange && stop.result()[0][lane] != stop.operand(1)[0][lane];
    if (use_of(stop.inst) == Use::AtomicWrite && !has_failed) writers.insert(lane);
  });
  interp::Mask readers = stop.active.mask();
  readers.erase(writers);
  check_lanes<Use::AtomicRead>(stop, {readers, stop.active.end()}, number, view);
  check_lanes<Use::AtomicWrite>(stop, {writers, stop.active.end()}, number, view);
}

template <Use kUse>
void SharedMemory::check_lanes(const Stop& stop, const interp::Lanes& lanes, uint32_t number,
                               const View& view) {
  const Access& access = accesses_[number];
  const std::vector<uint32_t>& offsets = offsets_in(access.type, view.region->shadow.granule_bytes());
  const bool must_be_written =
      kUse != Use::Write && access.variable->space == ir::Space::Workgroup && stop.inst.op != Op::AtomicStore;
  // Only through a second binding can an atomic meet a plain access, so in a buffer it need only count as
  // written.
  const bool may_race = !is_atomic(kUse) || view.region->bindings > 1 || !access.variable->is_buffer();
  const bool is_noted = may_race || is_write(kUse);
  const Use noted_use = may_race ? kUse : Use::Write;
  if (is_noted && !lanes.empty()) view.region->shadow.prepare(noted_use);
  clock_of(access.variable->space).use();

  const Shadow::Present shadow(view.region->shadow);
  const Cell* pointers = stop.operand(0)[0];
  const bool is_component = kUse == Use::Write && access.component;
  lanes.for_each([&, origin = view.origin](uint32_t lane) {
    if (pointers[lane] == interp::kNowhere) return;
    int64_t start = pointers[lane];
    if (is_component)
      start -= scene_.index_of(*access.component, lane) * static_cast<int64_t>(access.type->stride);
    const auto touch = [&] { return Touch{stop, access, view, offsets, kUse, lane, start}; };

    bool races = false;
    bool was_written = true;
    for (const uint32_t offset : offsets) {
      const uint64_t granule = shadow.granule_at(origin + start + offset);
      if (!shadow.has(granule) || (kUse == Use::Read && shadow.is_settled(granule))) continue;
      races |= may_race && shadow.races<kUse>(granule, lane);
      const bool is_ready = !must_be_written || (shadow.was_written(granule) &&
                                                 !(is_atomic(kUse) && shadow.awaits_atomic(granule, lane)));
      was_written &= is_ready;
      // A read replaces no record that its own report needs.
      if (kUse == Use::Read) shadow.note_read(granule, number, lane, is_ready);
    }
    if (races) report_races(touch());
    if (!was_written) report_uninitialized(touch());
    if (kUse == Use::Read || !is_noted) return;
    for (const uint32_t offset : offsets) {
      if (const uint64_t granule = shadow.granule_at(origin + start + offset); shadow.has(granule))
        shadow.note(noted_use, granule, number, lane, is_component && is_beside(touch(), offset));
    }
  });
}

/// Whether a write only brushes this granule, by being to another component of its vector.
bool SharedMemory::is_beside(const Touch& touch, uint32_t offset) const {
  return touch.access.component && scene_.index_of(*touch.access.component, touch.lane) !=
                                       static_cast<int64_t>(offset / touch.access.type->stride);
}

/// One for each kind of earlier use, on a granule that both really share if there is one.
void SharedMemory::report_races(const Touch& touch) {
  const Shadow::Present shadow(touch.view.region->shadow);
  for (const Use earlier : {Use::Write, Use::AtomicWrite, Use::Read, Use::AtomicRead}) {
    if (!can_race(earlier, touch.use)) continue;
    std::optional<std::pair<uint32_t, Shadow::Present::Conflict>> best;
    int fewest_brushes = INT32_MAX;
    for (const uint32_t offset : touch.offsets) {
      const uint64_t granule = shadow.granule_at(touch.view.origin + touch.start + offset);
      if (fewest_brushes == 0 || !shadow.has(granule) || !shadow.is_unordered(earlier, granule, touch.lane))
        continue;
      const Shadow::Present::Conflict conflict = shadow.conflict_with(earlier, granule, touch.lane);
      const int brushes = int{is_beside(touch, offset)} + int{conflict.is_beside()};
      if (brushes < fewest_brushes) best = {offset, conflict};
      fewest_brushes = std::min(fewest_brushes, brushes);
    }
    if (best) report_race(touch, best->first, best->second);
  }
}

void SharedMemory::report_race(const Touch& touch, uint32_t offset,
                               const Shadow::Present::Conflict& conflict) {
  const Access& own = touch.access;
  const Access& other = accesses_[conflict.record.access];
  const bool is_other_beside = conflict.is_beside();
  const bool is_same_value = touch.use == Use::Write && conflict.use == Use::Write && !is_other_beside &&
                             !is_beside(touch, offset) && writes_same_value(touch, conflict.record);
  const auto [first_line, last_line] = std::minmax(own.site->line, other.site->line);
  Findings::Entry* entry =
      findings_.count({Kind::Race, first_line, last_line, std::min(own.variable->name, other.variable->name)},
                      scene_.invocation(touch.lane));
  // An occurrence with different values says more.
  if (!entry || (entry->description && (is_same_value || !entry->description->finding.same_value))) return;

  const View& other_view = *std::ranges::find(views_[other.variable], touch.view.region, &View::region);
  const int64_t other_offset = touch.view.origin + touch.start + offset - other_view.origin;
  const Party earlier{.site = other.site,
                      .use = conflict.use,
                      .variable = other.variable,
                      .element = element_at(*other.variable, other_offset,
                                            other.component && !is_other_beside ? nullptr : other.type),
                      .lane = conflict.record.lane,
                      .workgroup = clock_of(own.variable->space).workgroup_at(conflict.record.time),
                      .is_beside = is_other_beside,
                      .is_nameless = conflict.is_nameless};
  const Party later{
      .site = own.site,
      .use = touch.use,
      .variable = own.variable,
      .element = scene_.element_of(scene_.route_of(touch.stop.inst.operands[0], *own.site), touch.lane),
      .lane = touch.lane,
      .workgroup = scene_.workgroup(),
      .is_beside = is_beside(touch, offset)};
  entry->description = describe_race(earlier, later, is_same_value, scene_, subgroup_size_);
}

/// The store has not happened yet, so the other value is in memory, unless it is another lane's in this
/// store.
bool SharedMemory::writes_same_value(const Touch& touch, Record other) const {
  const Stop& store = touch.stop;
  const Cell* pointers = store.operand(0)[0];
  const bool is_in_this_store = &accesses_[other.access] == &touch.access && other.lane < touch.lane &&
                                store.active.mask().contains(other.lane) &&
                                pointers[other.lane] == pointers[touch.lane];
  const std::byte* stored = scene_.memory_of(*touch.access.variable).data() + pointers[touch.lane];
  uint64_t scalar = 0;
  return std::ranges::all_of(interp::fields_of(store.inst.operands[1]->type), [&](interp::Field field) {
    const Cell* values = store.operand(1)[scalar++];
    return std::memcmp(
               &values[touch.lane],
               is_in_this_store ? static_cast<const void*>(&values[other.lane]) : stored + field.offset,
               field.is_half ? 2 : 4) == 0;
  });
}

void SharedMemory::report_uninitialized(const Touch& touch) {
  const Access& access = touch.access;
  findings_.add(
      {Kind::Uninitialized, access.site->line, 0, access.variable->name}, scene_.invocation(touch.lane), [&] {
        const Shadow::Present shadow(touch.view.region->shadow);
        const auto was_written = [&](uint32_t offset) {
          return shadow.was_written(shadow.granule_at(touch.start + offset));
        };
        const auto unwritten = std::ranges::find_if_not(touch.offsets, was_written);
        const bool is_sure = unwritten != touch.offsets.end();
        const std::string element =
            element_at(*access.variable, touch.start + (is_sure ? *unwritten : 0),
                       std::ranges::any_of(touch.offsets, was_written) ? nullptr : access.type);
        Description found{
            {.message = element + (is_sure ? " is" : " may be") + " read before anything is written to it",
             .hint = "write it first, and then pass a barrier; WGSL makes it zero, but not every platform "
                     "does, and the zeroing takes time",
             .variable = std::string(access.variable->name),
             .element = element,
             .events = {scene_.event(name_of(touch.use), *access.site, touch.lane, scene_.workgroup())}},
            access.site->inst->origin.span};
        found.finding.events[0].element = element;
        return found;
      });
}

void SharedMemory::check_outputs() {
  for (const Variable* buffer : scene_.module.buffers()) {
    if (!buffer->writable) continue;
    const View& view = views_[buffer].front();
    if (view.region->is_read) continue;
    const Shadow::Present shadow(view.region->shadow);
    check_coverage(*buffer, view.region->first_write, scene_, findings_, [&](uint64_t offset) {
      return shadow.was_written(shadow.granule_at(view.origin + static_cast<int64_t>(offset)));
    });
  }
}

}  // namespace lanework::check

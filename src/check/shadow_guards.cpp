#include "check/shadow_guards.h"

#include <algorithm>
#include <numeric>

#include "check/coverage.h"
#include "check/shadow.h"
#include "passes/rewrite.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;
using ir::Type;
using ir::Variable;

constexpr uint32_t kMostLineBits = 5;
constexpr std::array kUses{Use::Write, Use::Read, Use::AtomicWrite};

bool is_leaf(const Type* type, bool splits_vectors) {
  return type->is_scalar() || type->is(Type::Kind::Atomic) ||
         (type->is(Type::Kind::Vector) && !splits_vectors);
}

/// The greatest common divisor of the offsets of a type's leaves. It is 0 for a leaf.
uint64_t spacing_of(const Type* type, bool splits_vectors) {
  if (is_leaf(type, splits_vectors)) return 0;
  if (!type->is(Type::Kind::Struct)) return std::gcd(type->stride, spacing_of(type->element, splits_vectors));
  uint64_t spacing = 0;
  for (const ir::Member& member : type->members)
    spacing = std::gcd(std::gcd(spacing, member.offset), spacing_of(member.type, splits_vectors));
  return spacing;
}

uint32_t granule_of(const Variable& variable, bool splits_vectors) {
  const uint64_t spacing = spacing_of(variable.type, splits_vectors);
  return static_cast<uint32_t>(spacing != 0 ? spacing : variable.type->size);
}

uint64_t largest_leaf(const Type* type) {
  if (is_leaf(type, false)) return type->size;
  if (!type->is(Type::Kind::Struct)) return largest_leaf(type->element);
  uint64_t largest = 0;
  for (const ir::Member& member : type->members) largest = std::max(largest, largest_leaf(member.type));
  return largest;
}

bool is_of_component(const Inst& access) {
  const Inst* step = access.operands[0]->made_by(Op::Access);
  return step && composite_of(*step)->is(Type::Kind::Vector);
}

}  // namespace

ShadowGuards::ShadowGuards(Guards& guards, ScreenPlan& plan, bool finds_uninitialized)
    : guards_(guards), plan_(plan), module_(guards.builder.module()), phases_(module_) {
  ir::walk(module_.entry().body, [&](const Inst& inst) {
    if (const Variable* variable = shared_variable_of(inst); variable && !variable->is_coherent) survey(inst);
  });
  plan_.any_line = (1U << line_bits_) - 1;
  plan_.most_ids = (UINT32_MAX >> line_bits_) - 1;
  const ir::SideTable<ir::Value, PointerUses> uses = find_pointer_uses(module_);
  for (const Variable* variable : std::vector(module_.variables)) {
    if (!watched_.contains(variable)) continue;
    Watched& watched = watched_[variable];
    const bool is_read = uses[variable->pointer].is_read;
    watched.tracks_writes = variable->is_buffer() ? !is_read : is_read && finds_uninitialized;
    if (watched.tracks_writes && (watched.has_atomics || watched.has_component_stores ||
                                  largest_leaf(variable->type) > granule_of(*variable, false)))
      watched.written = add_plane(*variable, granule_of(*variable, watched.has_component_stores), true);
  }
}

void ShadowGuards::survey(const Inst& access) {
  Watched& watched = watched_[shared_variable_of(access)];
  watched.has_atomics |= access.is(ir::kAtomic);
  watched.has_component_stores |= access.op != Op::Load && is_of_component(access);
  const uint32_t line = module_.source->line_of(access.origin.span.begin);
  if (std::ranges::count(watched.lines, line) != 0) return;
  watched.lines.push_back(line);
  line_bits_ = std::clamp<uint32_t>(std::bit_width(watched.lines.size()), line_bits_, kMostLineBits);
}

bool ShadowGuards::may_race(const Inst& access) const {
  return !access.operands[0]->type->element->is(Type::Kind::Atomic) &&
         std::ranges::any_of(kUses, [&](Use other) {
           return can_race(other, coarse_use_of(access)) && phases_.may_overlap(access, other);
         });
}

bool ShadowGuards::needs_guard(const Inst& inst) const {
  const Variable* variable = shared_variable_of(inst);
  return variable && !variable->is_coherent && (may_race(inst) || watched_.at(variable).tracks_writes);
}

void ShadowGuards::guard(const Inst& access) {
  const Variable& variable = *shared_variable_of(access);
  if (watched_[&variable].tracks_writes) track_writes(access, variable);
  if (may_race(access)) guard_against_races(access, variable);
}

ShadowGuards::Plane ShadowGuards::add_plane(const Variable& variable, uint32_t granule, bool tells_coverage) {
  if (variable.is_buffer()) plan_.planes.push_back({variable.slot, granule, tells_coverage});
  return {guards_.array(variable.is_buffer() ? 0 : (variable.type->size + granule - 1) / granule), granule};
}

// A write to a component may touch its whole vector, so one tag serves for all of that.
const ShadowGuards::Plane& ShadowGuards::tags_of(const Variable& variable, Use use) {
  Watched& watched = watched_[&variable];
  Plane& plane = watched.tags[static_cast<size_t>(use)];
  if (!plane.words) {
    plane = add_plane(variable, granule_of(variable, false),
                      use == Use::Write && watched.tracks_writes && !watched.written.words);
  }
  return plane;
}

ShadowGuards::Epochs& ShadowGuards::epochs_of(Op barrier) {
  if (!epochs_.contains(barrier)) {
    epochs_.emplace(barrier, guards_.at_start([&] {
      const bool is_own = barrier == Op::WorkgroupBarrier;
      const Number count =
          is_own ? guards_.u32(plan_.most_ids) : guards_.setting(ScreenPlan::kIdsPerWorkgroup);
      const Number start = is_own ? guards_.u32(1) : guards_.workgroup() * count + 1;
      return Epochs{start, count, guards_.variable(start)};
    }));
  }
  return epochs_.at(barrier);
}

void ShadowGuards::pass_barrier(Op barrier) {
  const Epochs& epochs = epochs_of(barrier);
  const Number next = guards_.load(epochs.now) + ids_per_epoch(module_);
  guards_.store(epochs.now, next);
  guards_.suspect_if(next - epochs.start > epochs.count - ids_per_epoch(module_), kOfDispatch);
}

/// Calls `visit(index, type)` for each leaf that an access touches, with the index of its first granule.
template <typename Visit>
void ShadowGuards::for_each_leaf(const Inst& access, uint32_t granule, bool splits_vectors, Visit visit) {
  const auto part = [&](Number base, const Type* whole, ir::Value* index) {
    if (whole->is(Type::Kind::Struct)) return base + guards_.u32(whole->offset_of(index->bits()) / granule);
    return base + guards_.number(index).to(Scalar::U32) * guards_.u32(whole->stride / granule);
  };
  const auto descend = [&](const auto& self, Number base, const Type* type) -> void {
    if (is_leaf(type, splits_vectors)) return visit(base, type);
    const ir::Builder outside = guards_.builder;
    ir::Builder place = outside;
    passes::for_each_part(place, type, [&](ir::Builder& inside, ir::Value* index) {
      guards_.builder = inside;
      self(self, part(base, type, index), type->part(index->is_constant() ? index->bits() : 0));
    });
    guards_.builder = outside;
  };

  Number base = guards_.u32(0);
  const Type* type = access.operands[0]->type->element;
  for (const Inst* step : passes::path_of(access.operands[0]).steps) {
    if (is_leaf(composite_of(*step), splits_vectors)) {
      type = composite_of(*step);
    } else {
      base = part(base, composite_of(*step), step->operands[1]);
    }
  }
  if (access.is(ir::kAtomic) && bytes_before_pointer(access) != 0) visit(base - 1, type);
  descend(descend, base, type);
}

void ShadowGuards::guard_against_races(const Inst& access, const Variable& variable) {
  const Use own = coarse_use_of(access);
  const std::vector<uint32_t>& lines = watched_[&variable].lines;
  const Number enabled =
      guards_.enabled({{Kind::Race, guards_.line(), 0, variable.name}, lines, variable.is_buffer()});
  const Epochs& epochs = epochs_of(barrier_for(variable));
  const Number now = guards_.load(epochs.now);
  const Number id = now + guards_.lane();
  const Number any_line = guards_.u32(plan_.any_line);
  const Number own_line =
      guards_.u32((std::ranges::find(lines, guards_.line()) - lines.begin()) % plan_.any_line);
  const Number own_tag = id << line_bits_ | own_line;

  const auto is_unordered = [&](Number tag) {
    const Number other = tag >> line_bits_;
    return (other != id) & (variable.is_buffer() ? (other != 0) & (other - epochs.start >= now - epochs.start)
                                                 : other >= now);
  };
  const auto check = [&](Number tag) {
    guards_.suspect(variable.is_buffer() ? kOfDispatch : kOfWorkgroup,
                    choose(is_unordered(tag), enabled >> (tag & any_line) & 1, guards_.u32(0)));
  };
  // A tag that stands for this read and an earlier one. It is unordered with whatever either of them is.
  const auto merged = [&](Number tag) {
    const Number other = tag >> line_bits_;
    const Number several = choose(other - epochs.start >= epochs.count, guards_.u32(plan_.most_ids + 1),
                                  now + module_.invocations());
    return choose(other == id, id, several) << line_bits_ |
           choose((tag & any_line) == own_line, own_line, any_line);
  };

  const Plane plane = tags_of(variable, own);
  for_each_leaf(access, plane.granule, false, [&](Number index, const Type*) {
    const Number old = guards_.atomic(Op::AtomicExchange, plane.words, index, own_tag);
    if (own == Use::Write) {
      check(old);
    } else {
      guards_.when(is_unordered(old) | (((old >> line_bits_) == id) & (old != own_tag)),
                   [&] { guards_.atomic(Op::AtomicMax, plane.words, index, merged(old)); });
    }
    for (const Use other : kUses) {
      if (other != own && phases_.may_overlap(access, other))
        check(guards_.atomic(Op::AtomicLoad, tags_of(variable, other).words, index));
    }
  });
}

void ShadowGuards::track_writes(const Inst& access, const Variable& variable) {
  const Watched& watched = watched_[&variable];
  const bool only_writes = access.op == Op::Store || access.op == Op::AtomicStore;
  if (only_writes && !watched.written.words) return;
  const Plane plane = watched.written.words ? watched.written : tags_of(variable, Use::Write);
  const Number now = guards_.load(epochs_of(Op::WorkgroupBarrier).now);
  for_each_leaf(access, plane.granule, watched.has_component_stores, [&](Number index, const Type* leaf) {
    if (!only_writes) {
      // A write in this epoch may come later in another order. Unless it is atomic too, that is a race.
      const Number first = guards_.atomic(Op::AtomicLoad, plane.words, index);
      return guards_.suspect_if(access.is(ir::kAtomic) ? (first == 0) | (first == now) : first == 0,
                                {Kind::Uninitialized, guards_.line(), 0, variable.name});
    }
    for (uint32_t i = 0; uint64_t{i} * plane.granule < leaf->size; ++i) {
      const bool keeps_first = watched.has_atomics && !variable.is_buffer();
      const Number first =
          keeps_first ? guards_.atomic(Op::AtomicLoad, plane.words, index + i) : guards_.u32(0);
      guards_.atomic(Op::AtomicStore, plane.words, index + i, choose(first == 0, now, first));
    }
  });
}

}  // namespace lanework::check

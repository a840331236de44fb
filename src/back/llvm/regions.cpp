#include "back/llvm/regions.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "back/llvm/abi.h"

namespace lanework::llvm {

using ir::Value;

Regions::Regions(Code& code, const ir::Module& module, GangValues& values, GangEmitter& emitter, Val kept)
    : code_(code),
      values_(values),
      emitter_(emitter),
      kept_(std::move(kept)),
      gangs_((module.invocations() + values.lanes() - 1) / values.lanes()),
      start_(code.point()),
      counter_(code.variable(kI32)) {
  values.recall = [this](const Value* value) { recall(value); };
}

void Regions::open(uint32_t gangs, const Val& invocations) {
  if (scope_) return;
  scope_.emplace(values_);
  open_gangs_ = gangs;
  open_invocations_ = invocations;
  Region& region = regions_.emplace_back(Region{.before = code_.point()});
  code_.store(zero(kI32), counter_);
  top_ = code_.label();
  code_.jump(top_);
  code_.start(top_);
  // The `and` tells LLVM the range of the gang index.
  const Val gang =
      gangs == 1 ? zero(kI32) : code_.binary("and", code_.load(kI32, counter_), std::bit_ceil(gangs) - 1);
  region.kept =
      code_.offset(kept_, code_.binary("mul", code_.cast("zext", gang, kI64), Val{kI64, "%kept_a_gang"}));
  emitter_.begin(gang);
  for (const ir::Inst* inst : std::exchange(waiting_, {})) emitter_.emit(*inst);
}

void Regions::close() {
  waiting_.clear();
  if (!scope_) return;
  regions_.back().end = code_.point();
  scope_.reset();
  if (open_gangs_ == 1) return;
  const Val next = code_.binary("add nuw nsw", code_.load(kI32, counter_), 1);
  code_.store(next, counter_);
  Val is_done = code_.compare("eq", next, open_gangs_);
  if (open_invocations_) {
    const Val first = code_.binary("mul", next, values_.lanes());
    is_done = code_.binary("or", is_done, code_.compare("uge", first, open_invocations_));
  }
  code_.require(is_done, top_);
}

void Regions::emit_within(const passes::Reach& reach, const ir::Inst& inst) {
  const uint32_t gangs = (reach.fixed + values_.lanes() - 1) / values_.lanes();
  if (2 * gangs > gangs_ && !reach.limit) return emit_for_each_gang(inst);
  if (scope_) close();
  open(gangs, reach.limit ? values_.scalar(reach.limit) : Val{});
  emitter_.emit(inst);
  close();
}

void Regions::emit_for_each_gang(const ir::Inst& inst) {
  if (!scope_ && inst.is(ir::kPure) && can_recompute(inst.result())) return waiting_.push_back(&inst);
  open();
  emitter_.emit(inst);
  if (inst.results.empty()) return;
  const Code::Point after = code_.point();
  for (const Value* result : inst.results)
    kept_values_[result] = {values_.held(result), regions_.size(), after};
}

void Regions::emit_once(const ir::Inst& inst) {
  const auto emit = [&] {
    emitter_.emit(inst);
    for (const Value* result : inst.results) values_.pin(result);
  };
  scope_ ? code_.at(regions_.back().before, emit) : emit();
}

/// Returns the type and offset of each part of a value's spill slot, allocating the slot on first use.
std::vector<std::pair<Ty, int64_t>> Regions::layout(const Value* value) {
  std::vector<std::pair<Ty, int64_t>> parts;
  std::optional<uint64_t>& start = kept_values_[value].offset;
  if (!start) start = bytes_per_gang_;
  uint64_t offset = *start;
  for (const Ty type : Held::part_types(values_.shapes().of(value), value->scalar(), values_.lanes())) {
    offset = round_up(offset, std::min<uint64_t>(std::bit_ceil(type.bytes()), kCacheLine));
    parts.emplace_back(type, offset);
    offset += type.bytes();
  }
  bytes_per_gang_ = std::max(bytes_per_gang_, offset);
  return parts;
}

void Regions::store(const Value* slot, const Held& held, const Region& region) {
  const Vals parts = held.parts();
  size_t next = 0;
  for (const auto& [type, offset] : layout(slot))
    code_.store(parts[next++], code_.offset(region.kept, offset));
}

void Regions::recall(const Value* value) {
  if (can_recompute(value)) return emitter_.emit(*value->def);
  if (const Kept kept = kept_values_[value]; !kept.offset && kept.held) {
    code_.at(kept.after, [&] { store(value, *kept.held, regions_[kept.region - 1]); });
  }
  kept_values_[value].last_recalled = regions_.size();
  Vals parts;
  for (const auto& [type, offset] : layout(value))
    parts.push_back(code_.load(type, code_.offset(regions_.back().kept, offset)));
  values_.define(value, Held::from_parts(values_.shapes().of(value), parts));
}

void Regions::pass(const ir::Values& receivers, const ir::Values& given) {
  if (receivers.empty()) return;
  open();
  // This is a parallel copy: read every value before writing any, since a loop's parameters may be swapped.
  std::vector<Held> held;
  for (size_t i = 0; i < receivers.size(); ++i)
    held.push_back(values_.held_as(given[i], values_.shapes().of(receivers[i])));
  for (size_t i = 0; i < receivers.size(); ++i) store(receivers[i], held[i], regions_.back());
}

// The region that computes an accumulator's next value can store it straight into the accumulator's slot, if
// no later region reads the old value. This saves a region that would only copy.
void Regions::pass_on_back_edge(const ir::Values& parameters, const ir::Values& next, size_t first_region) {
  const auto is_varying = [&](const Value* value) { return values_.shapes().of(value).is_varying(); };
  const auto is_vector_from_loop = [&](size_t i) {
    const Kept& source = kept_values_[next[i]];
    return is_varying(next[i]) && source.held && source.region > first_region &&
           source.region < regions_.size() + (scope_ ? 0 : 1);
  };
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (is_vector_from_loop(i)) continue;
    open();
    values_.held_as(next[i], values_.shapes().of(parameters[i]));  // Loads the old values that it needs.
  }
  ir::Values receivers;
  ir::Values given;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Kept source = kept_values_[next[i]];
    if (is_vector_from_loop(i) && kept_values_[parameters[i]].last_recalled <= source.region) {
      const Region& region = regions_[source.region - 1];
      code_.at(region.end, [&] { store(parameters[i], *source.held, region); });
    } else {
      receivers.push_back(parameters[i]);
      given.push_back(next[i]);
    }
  }
  pass(receivers, given);
}

uint64_t Regions::finish() {
  const uint64_t stride = round_up(bytes_per_gang_, kCacheLine);
  code_.at(start_, [&] { code_.line("%kept_a_gang = add i64 0, {}", stride); });
  return stride * gangs_;
}

}  // namespace lanework::llvm

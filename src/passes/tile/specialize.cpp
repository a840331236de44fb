#include "passes/tile/specialize.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/tiles.h"
#include "passes/loops.h"
#include "passes/rewrite.h"
#include "passes/tile/contiguity.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// A smaller tile is not laid out in runs.
constexpr uint32_t kFewestElements = kRun * kTilesOnGpu.fewest_invocations;
constexpr uint32_t kWidestAccess = 16;  // bytes

uint32_t multiple_in(Fact fact) { return 1U << static_cast<int>(fact); }

/// Looks through conversions, broadcasts and reshapes.
Value* origin_of(Value* value) {
  for (value = before_repeating(value); value->made_by(Op::Convert) || value->made_by(Op::Bitcast);)
    value = before_repeating(value->def->operands[0]);
  return value;
}

class ProbeFinder {
 public:
  ProbeFinder(const Module& module, bool needs_alignment) {
    walk(module.entry().body, [&](const Inst& inst) { multiplies_ |= inst.op == Op::Mma; });
    walk(module.entry().body, [&](const Inst& inst) {
      const auto is_large = [](const Value* value) { return is_tile(value) && value->type->scalars > 1; };
      if (inst.op == Op::If && std::ranges::any_of(inst.results, is_large)) ask_about_flag(inst.operands[0]);
      if (inst.op == Op::Mul && is_large(inst.result()) && is_integer(inst.result()->scalar()))
        std::ranges::for_each(inst.operands, [&](Value* factor) { ask_about_stride(factor); });
      if (!TileAccess::is_one(inst)) return;
      const TileAccess access(inst);
      for (size_t axis = 0; access.is_view() && axis < access.type()->shape.size(); ++axis) {
        if (access.type()->shape[axis] > 1) ask_about_stride(access.stride(axis));
      }
      if (access.is_view()) guess_dense_axis(access);
      if (needs_alignment && !access.is_atomic() && access.type()->scalars >= kTilesOnGpu.subgroup_size)
        ask_about_alignment(access);
    });
  }

  std::vector<Probe> probes() const {
    std::vector<Probe> all;
    for (const auto& [place, probe] : probes_) {
      Probe& own = all.emplace_back(probe);
      const auto strides = wanted_with_.find(place);
      if (strides == wanted_with_.end() || strides->second.contains(kAlways)) continue;
      for (const Place& stride : strides->second)
        own.if_dense.push_back(std::distance(probes_.begin(), probes_.find(stride)));
    }
    return all;
  }

 private:
  using Place = std::pair<uint32_t, uint32_t>;  ///< A slot and an offset.
  static constexpr Place kAlways{UINT32_MAX, 0};

  Probe* probe_for(const Value* value) {
    const auto place = value->made_by(Op::Load) ? parameter_read_by(*value->def) : std::nullopt;
    if (!place || !is_integer(value->scalar())) return nullptr;
    const Probe fresh{place->buffer->slot, static_cast<uint32_t>(place->offset), size_of(value->scalar())};
    return &probes_.try_emplace({fresh.slot, fresh.offset}, fresh).first->second;
  }

  void ask_about_flag(Value* condition) {
    Value* tested = origin_of(condition);
    if (tested->kind == Value::Kind::Result && is_comparison(tested->def->op) &&
        origin_of(tested->def->operands[1])->is_constant())
      tested = origin_of(tested->def->operands[0]);
    if (Probe* probe = probe_for(tested)) probe->asks_zero = probe->asks_one = true;
  }

  void ask_about_stride(Value* stride) {
    if (Probe* probe = probe_for(origin_of(stride))) probe->asks_one = true;
  }

  /// A view may permute its array's axes, but the parameters have them in order.
  void guess_dense_axis(const TileAccess& access) {
    std::optional<Place> last;
    for (size_t axis = 0; axis < access.type()->shape.size(); ++axis) {
      Value* stride = origin_of(access.stride(axis));
      if (is_constant(stride, 1)) return;
      if (const auto place = stride->made_by(Op::Load) ? parameter_read_by(*stride->def) : std::nullopt)
        last = std::max(last, std::optional<Place>({place->buffer->slot, place->offset}));
    }
    const auto probe = last ? probes_.find(*last) : probes_.end();
    if (probe != probes_.end()) probe->second.is_usually_one = probe->second.asks_one;
  }

  void ask_about_alignment(const TileAccess& access) {
    const Variable& buffer = access.buffer();
    const auto size = static_cast<uint32_t>(buffer.type->stride);
    // Asynchronous copies move 4, 8 or 16 bytes.
    const uint32_t copied = multiplies_ && size < kRun && !access.writes() ? 4 | 8 | 16 : 0;
    const uint32_t multiples = (kRun | copied / size) & ~1U;
    if (buffer.is_buffer() && !buffer.is_provided()) {
      Probe& probe = probes_.try_emplace({buffer.slot, 0}, Probe{buffer.slot}).first->second;
      probe.multiples |= copied | std::min(kRun * size, kWidestAccess);
    }
    // Neighbouring loads of smaller tiles can still merge, if their offsets show that.
    if (access.type()->scalars < kFewestElements) return;
    ask_about_multiples(access.offsets(), multiples, kAlways);
    if (!access.is_view()) return ask_about_multiples(access.mask(), multiples, kAlways);
    for (size_t axis = 0; axis < access.type()->shape.size(); ++axis) {
      if (access.type()->shape[axis] == 1) continue;
      ask_about_multiples(access.stride(axis), multiples, kAlways);
      // A product's factor is copied along whichever axis is dense.
      if (axis != innermost_axis(access.type()) && (!multiplies_ || access.writes())) continue;
      if (const Probe* stride = probe_for(origin_of(access.stride(axis)))) {
        ask_about_multiples(access.count(axis), multiples, {stride->slot, stride->offset});
      } else if (axis == innermost_axis(access.type()) || is_constant(origin_of(access.stride(axis)), 1)) {
        ask_about_multiples(access.count(axis), multiples, kAlways);
      }
    }
  }

  /// `stride` is the parameter that must be 1 for the answers to matter.
  void ask_about_multiples(Value* integer, uint32_t multiples, const Place& stride) {
    SideTable<Value, uint32_t>& asked = asked_[stride];
    for (Values pending{integer}; !pending.empty();) {
      Value* value = pending.back();
      pending.pop_back();
      if ((multiples & ~asked[value]) == 0) continue;
      asked[value] |= multiples;
      if (Probe* probe = probe_for(value)) {
        probe->multiples |= multiples;
        wanted_with_[{probe->slot, probe->offset}].insert(stride);
      }
      std::ranges::copy(sources_of_low_bits(value, std::bit_floor(multiples)), std::back_inserter(pending));
    }
  }

  /// The values whose divisibility may decide that of an integer, or whether a mask changes within a run.
  static Values sources_of_low_bits(Value* value, uint32_t multiple) {
    if (const std::optional<InductionVariable> counter = as_induction_variable(value))
      return {counter->first, counter->step};
    if (value->kind != Value::Kind::Result || !value->def->is(kPure) || is_float(value->scalar())) return {};
    const Inst& inst = *value->def;
    const auto is_aligned = [&](Value* factor) {
      return origin_of(factor)->is_constant() && origin_of(factor)->bits() % multiple == 0;
    };
    const bool is_settled = inst.op == Op::Mul ? std::ranges::any_of(inst.operands, is_aligned)
                                               : value->type == scalar_type(Scalar::Bool);
    return is_settled || inst.op == Op::Div || inst.op == Op::Shr ? Values() : inst.operands;
  }

  std::map<Place, Probe> probes_;
  std::map<Place, std::set<Place>> wanted_with_;
  std::map<Place, SideTable<Value, uint32_t>> asked_;
  bool multiplies_ = false;
};

}  // namespace

std::vector<Probe> find_probes(const Module& module, bool needs_alignment) {
  return ProbeFinder(module, needs_alignment).probes();
}

void drop_idle_facts(std::span<const Probe> probes, Facts& facts) {
  const auto is_dense = [&](uint32_t stride) { return facts[stride] == Fact::One; };
  for (size_t i = 0; i < probes.size(); ++i) {
    if (facts[i] < Fact::Zero && !probes[i].if_dense.empty() &&
        std::ranges::none_of(probes[i].if_dense, is_dense))
      facts[i] = Fact::None;
  }
}

void specialize(Module& module, std::span<const Probe> probes, const Facts& facts) {
  std::map<std::pair<uint32_t, uint64_t>, size_t> by_place;
  for (size_t i = 0; i < probes.size(); ++i) {
    if (facts[i] == Fact::None) continue;
    if (probes[i].is_of_buffer()) module.buffers()[probes[i].slot]->alignment = multiple_in(facts[i]);
    by_place[{probes[i].slot, probes[i].offset}] = i;
  }
  replace_all(module, [&](Inst& inst, Builder& builder) -> std::optional<Value*> {
    const std::optional<ParameterPlace> place = parameter_read_by(inst);
    const auto known = place ? by_place.find({place->buffer->slot, place->offset}) : by_place.end();
    if (known == by_place.end()) return std::nullopt;
    const Scalar scalar = inst.result()->scalar();
    const Fact fact = facts[known->second];
    if (fact >= Fact::Zero) return module.constant(scalar, fact == Fact::One ? 1 : 0);
    // The mask changes nothing, but shows the known bits to range analysis.
    Value* mask = module.constant(scalar, all_ones(scalar) & -Bits{multiple_in(fact)});
    return builder.binary(Op::And, builder.load(inst.operands[0]), mask);
  });
}

}  // namespace lanework::passes

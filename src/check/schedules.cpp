#include "check/schedules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/wording.h"
#include "check/names.h"
#include "check/phases.h"
#include "check/snapshot.h"
#include "ir/tiles.h"
#include "passes/rewrite.h"
#include "runtime/interp/interleaving.h"
#include "runtime/interp/tile_machine.h"
#include "runtime/variants.h"

namespace lanework::check {
namespace {

using interp::Interleaving;
using ir::Inst;
using ir::Op;
using ir::Type;
using ir::Variable;

/// The operation of an atomic, in either form.
std::optional<Op> atomic_of(const Inst& inst) {
  return inst.op == Op::Update  ? std::optional(inst.atomic)
         : inst.is(ir::kAtomic) ? std::optional(inst.op)
                                : std::nullopt;
}

const Variable* variable_of(const Inst& atomic) { return passes::path_of(atomic.operands[0]).root->variable; }

/// The type of the floats that an atomic sums, by itself or in a loop of compare-exchanges on their bits.
std::optional<Scalar> floats_summed_by(const Inst& atomic) {
  if (is_float(atomic.results.empty() ? Scalar::U32 : atomic.result()->scalar()))
    return atomic.result()->scalar();
  const Inst* cast = atomic.op == Op::AtomicCompareExchange || atomic.op == Op::AtomicExchange
                         ? atomic.operands.back()->made_by(Op::Bitcast)
                         : nullptr;
  if (cast && is_float(cast->operands[0]->scalar())) return cast->operands[0]->scalar();
  return std::nullopt;
}

/// Thrown when a run does far more atomics than the first did: a workgroup waits for one that has not
/// started.
struct Stuck {};

/// What the atomics of one run gave.
class Outcomes final : public interp::TileObserver {
 public:
  Outcomes(const runtime::Dispatch& dispatch, const Interleaving& order, uint64_t most_atomics)
      : dispatch_(dispatch), order_(order), most_atomics_(most_atomics) {}

  bool run(const ir::Module& module, uint32_t subgroup_size) {
    if ((module.form & ir::form::kTiles) != 0) return interp::run_tiles(module, dispatch_, *this).finished;
    const auto watch = [&](const Stop& stop, uint64_t workgroup) {
      const Scalar type = type_of_atomic(stop.inst)->scalar;
      stop.active.for_each([&](uint32_t lane) {
        note(stop.inst, workgroup, lane, stop.inst.results.empty() ? 0 : stop.result().scalar(type, 0, lane));
      });
    };
    return interp::run_interleaved(module, subgroup_size, dispatch_, order_, watch).finished;
  }

  uint64_t atomics = 0;
  /// For each atomic that ran, a hash of which invocation got which result, in any order.
  std::map<const Inst*, uint64_t> hashes;
  double largest_sum = 0;  ///< Of the floats that atomics gave.

 private:
  uint64_t block_at(uint64_t turn) override { return block_ = order_.workgroup_at(turn); }

  void after(const Inst& inst, std::span<const interp::TileValue> /*operands*/,
             std::span<const interp::TileValue> results,
             std::span<const interp::ElementAccess> elements) override {
    if (inst.op != Op::Update) return;
    for (const interp::ElementAccess& element : elements)
      note(inst, block_, element.number, results[0][element.number]);
  }

  void note(const Inst& atomic, uint64_t workgroup, uint32_t lane, Bits result) {
    constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
    if (++atomics > most_atomics_) throw Stuck();
    const uint64_t mixed = ((workgroup * kOdd + lane) * kOdd + result) * kOdd;
    hashes[&atomic] += (mixed ^ mixed >> 32) * kOdd;
    if (const std::optional<Scalar> type = floats_summed_by(atomic)) {
      const double sum = std::abs(to_double(*type, result & ~Bits{0} >> (64 - 8 * size_of(*type))));
      if (std::isfinite(sum)) largest_sum = std::max(largest_sum, sum);
    }
  }

  const runtime::Dispatch& dispatch_;
  const Interleaving& order_;
  uint64_t most_atomics_;
  uint64_t block_ = 0;
};

/// The orders are the same in every check. The first is backwards; then workgroups go by a random stride.
Interleaving order_number(uint32_t number, uint64_t workgroups) {
  if (number == 1)
    return {Interleaving::Style::Backwards, 0, [=](uint64_t turn) { return workgroups - 1 - turn; }};
  std::mt19937_64 random(number);
  const uint64_t first = random() % workgroups;
  uint64_t stride = 1 + random() % workgroups;
  while (std::gcd(stride, workgroups) != 1) ++stride;
  return {number % 2 == 0 ? Interleaving::Style::Fine : Interleaving::Style::Coarse, number,
          [=](uint64_t turn) {
            return static_cast<uint64_t>((first + __uint128_t{turn} * stride) % workgroups);
          }};
}

/// The scalars in which two results for a buffer differ.
class Differences {
 public:
  /// If the kernel sums floats with atomics, their rounding depends on the order, and does not count.
  struct Rounding {
    std::optional<Scalar> summed;
    bool holds_their_bits = false;  ///< Whether the buffer's integers are such floats.
    double largest_sum = 0;
  };

  Differences(const Variable& buffer, const std::byte* expected, const runtime::BoundBuffer& found,
              Rounding rounding)
      : buffer_(buffer), expected_(expected), found_(found), rounding_(rounding) {
    if (std::memcmp(expected, found.address, found.size) != 0) visit(buffer.type, 0);
  }

  uint64_t count = 0;
  std::vector<std::string> elements;  ///< The first few.
  std::string first_values;

 private:
  static constexpr size_t kMostElements = 8;

  void visit(const Type* type, uint64_t offset) {
    if (type->is_scalar() || type->is(Type::Kind::Atomic)) return compare(type->scalar, offset);
    const uint64_t parts = type->is_runtime_array() ? (found_.size - offset) / type->stride : type->count;
    for (uint32_t i = 0; i < parts; ++i) visit(type->part(i), offset + type->offset_of(i));
  }

  void compare(Scalar type, uint64_t offset) {
    Bits expected = 0;
    Bits found = 0;
    std::memcpy(&expected, expected_ + offset, size_of(type));
    std::memcpy(&found, static_cast<const std::byte*>(found_.address) + offset, size_of(type));
    if (expected == found ||
        is_rounding(rounding_.holds_their_bits ? *rounding_.summed : type, expected, found))
      return;
    if (count++ == 0)
      first_values = fmt::format("{} in one order and {} in another", value_of(type, expected).text,
                                 value_of(type, found).text);
    if (elements.size() < kMostElements) elements.push_back(element_at(buffer_, offset, nullptr));
  }

  bool is_rounding(Scalar type, Bits expected, Bits found) const {
    if (!rounding_.summed || !is_float(type)) return false;
    const double share = std::min(size_of(type), size_of(*rounding_.summed)) < 4 ? 0x1p-3 : 0x1p-11;
    const double one = to_double(type, expected);
    return std::abs(one - to_double(type, found)) <= share * std::max(std::abs(one), rounding_.largest_sum);
  }

  const Variable& buffer_;
  const std::byte* expected_;
  runtime::BoundBuffer found_;
  Rounding rounding_;
};

class Comparison {
 public:
  Comparison(const ir::Module& module, Findings& findings)
      : module_(module), findings_(findings), uses_(passes::count_uses(module)) {
    ir::walk(module.entry().body, [&](const Inst& inst) {
      if (atomic_of(inst)) atomics_.push_back(&inst);
    });
  }

  bool run(uint32_t subgroup_size, const runtime::Dispatch& dispatch, uint32_t count) {
    if (atomics_.empty()) return true;
    const std::vector<uint32_t> slots = runtime::writable_slots(module_);
    const Snapshot initial(slots, dispatch);
    const Interleaving usual_order{.workgroup_at = std::identity()};
    Outcomes usual(dispatch, usual_order, UINT64_MAX);
    if (!usual.run(module_, subgroup_size)) return false;
    const Snapshot expected(slots, dispatch);

    bool keeps_workgroup_order = false;
    for (uint32_t number = 1; number <= count;) {
      initial.restore();
      Interleaving order = order_number(number, count_workgroups(dispatch));
      if (keeps_workgroup_order) order.workgroup_at = std::identity();
      Outcomes other(dispatch, order, keeps_workgroup_order ? UINT64_MAX : 16 * usual.atomics + (1 << 20));
      try {
        if (!other.run(module_, subgroup_size)) return false;
      } catch (const Stuck&) {
        keeps_workgroup_order = true;
        continue;
      }
      for (const uint32_t slot : slots) {
        const Variable& buffer = *module_.buffers()[slot];
        const Differences differences(buffer, expected.contents(slot), dispatch.buffers[slot],
                                      rounding_in(buffer, usual));
        if (differences.count != 0 && !buffer.is_provided())
          report(buffer, differences, involved(buffer, usual, other));
      }
      ++number;
    }
    initial.restore();
    return true;
  }

 private:
  Differences::Rounding rounding_in(const Variable& buffer, const Outcomes& outcomes) const {
    Differences::Rounding rounding{.largest_sum = outcomes.largest_sum};
    for (const Inst* atomic : atomics_) {
      const std::optional<Scalar> summed = floats_summed_by(*atomic);
      if (!summed || rounding.holds_their_bits) continue;
      rounding.summed = summed;
      rounding.holds_their_bits = atomic->op != Op::Update && variable_of(*atomic) == &buffer;
    }
    return rounding;
  }

  /// The atomics whose results are used and differ, and then the others on their variables or on the buffer.
  std::vector<const Inst*> involved(const Variable& buffer, Outcomes& usual, Outcomes& other) const {
    std::vector<const Inst*> all = atomics_;
    std::erase_if(all, [&](const Inst* atomic) {
      return !usual.hashes.contains(atomic) && !other.hashes.contains(atomic);
    });
    const auto rest = std::ranges::stable_partition(all, [&](const Inst* atomic) {
      return !atomic->results.empty() && uses_[atomic->result()] != 0 &&
             usual.hashes[atomic] != other.hashes[atomic];
    });
    std::set<const Variable*> variables{&buffer};
    for (const Inst* atomic : std::span(all.begin(), rest.begin())) variables.insert(variable_of(*atomic));
    std::erase_if(all, [&](const Inst* atomic) { return !variables.contains(variable_of(*atomic)); });
    return all;
  }

  /// With no atomics involved, the cause is a race, which has its own finding.
  void report(const Variable& buffer, const Differences& differences,
              const std::vector<const Inst*>& atomics) {
    if (atomics.empty() || !reported_.insert(&buffer).second) return;
    const Source& source = *module_.source;
    const Span span = atomics[0]->origin.span;
    Findings::Entry* entry = findings_.count(
        {Kind::OrderDependent, source.line_of(span.begin), 0, buffer.name}, {}, differences.count);
    if (!entry) return;
    Description& found = entry->description.emplace(
        Description{{.message = fmt::format("'{}' depends on the order of the invocations: {} is {}",
                                            buffer.name, differences.elements[0], differences.first_values),
                     .hint = "unless that is meant, as in an append buffer, put a barrier between the "
                             "atomics; a subgroup need not run in lockstep",
                     .variable = std::string(buffer.name),
                     .element = differences.elements[0]},
                    span});
    found.notes.push_back(fmt::format("{} differ{}: {}{}", counted(differences.count, "value"),
                                      differences.count == 1 ? "s" : "",
                                      fmt::join(differences.elements, ", "),
                                      differences.count > differences.elements.size() ? ", ..." : ""));
    std::set<uint32_t> shown;
    for (const Inst* atomic : atomics) {
      if (!shown.insert(atomic->origin.span.begin).second) continue;
      const Position place = source.position(atomic->origin.span.begin);
      const std::string_view name = variable_of(*atomic)->name;
      found.finding.events.push_back(
          {.action = atomic_of(*atomic) == Op::AtomicLoad ? "atomic read" : "atomic write",
           .file = std::string(place.file),
           .line = place.line,
           .column = place.column,
           .element = std::string(name)});
      if (atomic != atomics[0])
        found.labels.push_back(
            {atomic->origin.span, fmt::format("this atomic on '{}' is involved too", name)});
    }
  }

  const ir::Module& module_;
  Findings& findings_;
  const ir::SideTable<ir::Value, uint32_t> uses_;
  std::vector<const Inst*> atomics_;
  std::set<const Variable*> reported_;
};

}  // namespace

bool compare_schedules(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                       uint32_t count, Findings& findings) {
  return Comparison(module, findings).run(subgroup_size, dispatch, count);
}

}  // namespace lanework::check

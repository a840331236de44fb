#include "check/schedules.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/wording.h"
#include "check/float_sums.h"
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

/// Thrown when a workgroup repeats an atomic far more often than any did in the usual order: it waits for one
/// that has not started.
struct Stuck {};

/// What the atomics of one run gave.
class Outcomes final : public interp::TileObserver {
 public:
  /// It throws Stuck only if it is given `usual` outcomes.
  Outcomes(const ir::Module& module, const runtime::Dispatch& dispatch, const Interleaving& order,
           FloatSums& sums, const Outcomes* usual)
      : module_(module),
        dispatch_(dispatch),
        order_(order),
        sums_(sums),
        usual_(usual),
        float_atomics_(find_float_atomics(module)) {}

  bool run(uint32_t subgroup_size) {
    if (module_.has_tiles()) return interp::run_tiles(module_, dispatch_, *this).finished;
    const auto watch = [&](const Stop& stop, uint64_t workgroup) {
      const Inst& inst = stop.inst;
      const Scalar type = type_of_atomic(inst)->scalar;
      const auto floats = float_atomics_.find(&inst);
      count(inst, workgroup, stop.active.count());
      stop.active.for_each([&](uint32_t lane) {
        hash(inst, workgroup, lane, inst.results.empty() ? 0 : stop.result().scalar(type, 0, lane));
        if (floats != float_atomics_.end())
          sums_.note(floats->second, type, stop.operand(inst.operands.size() - 1).scalar(type, 0, lane));
      });
    };
    return interp::run_interleaved(module_, subgroup_size, dispatch_, order_, watch).finished;
  }

  /// For each atomic that ran, a hash of which invocation got which result, in any order.
  std::map<const Inst*, uint64_t> hashes;

 private:
  uint64_t block_at(uint64_t turn) override { return block_ = order_.workgroup_at(turn); }

  void after(const Inst& inst, std::span<const interp::TileValue> /*operands*/,
             std::span<const interp::TileValue> results,
             std::span<const interp::ElementAccess> elements) override {
    if (inst.op != Op::Update) return;
    const interp::TileValue& old = results[0];
    count(inst, block_, elements.size());
    for (const interp::ElementAccess& element : elements) {
      hash(inst, block_, element.number, old[element.number]);
      if (float_atomics_.contains(&inst)) sums_.note(old.scalar(), old.scalar(), old[element.number]);
    }
  }

  void hash(const Inst& atomic, uint64_t workgroup, uint32_t lane, Bits result) {
    constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
    const uint64_t mixed = ((workgroup * kOdd + lane) * kOdd + result) * kOdd;
    hashes[&atomic] += (mixed ^ mixed >> 32) * kOdd;
  }

  void count(const Inst& atomic, uint64_t workgroup, uint64_t lanes) {
    constexpr uint64_t kSlack = 2048;
    constexpr size_t kMostTallies = 1 << 16;
    if (tallies_.size() == kMostTallies) tallies_.clear();
    const uint64_t tally = tallies_[{&atomic, workgroup}] += lanes;
    most_[&atomic] = std::max(most_[&atomic], tally);
    if (usual_ && tally > 16 * usual_->most_[&atomic] + kSlack) throw Stuck();
  }

  const ir::Module& module_;
  const runtime::Dispatch& dispatch_;
  const Interleaving& order_;
  FloatSums& sums_;
  const Outcomes* usual_;
  std::map<const Inst*, Scalar> float_atomics_;
  std::map<std::pair<const Inst*, uint64_t>, uint64_t> tallies_;  ///< By atomic and workgroup.
  ir::SideTable<Inst, uint64_t> most_;                            ///< The largest of those.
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
  Differences(const Variable& buffer, const std::byte* expected, Buffers buffers, const FloatSums& sums)
      : buffer_(buffer), expected_(expected), buffers_(buffers), found_(buffers[buffer.slot]), sums_(sums) {
    if (std::memcmp(expected, found_.address, found_.size) != 0) visit(buffer.type, 0);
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
    if (expected == found || sums_.is_rounding(type, expected, found)) return;
    if (count++ == 0)
      first_values = fmt::format("{} in one order and {} in another", value_of(type, expected).text,
                                 value_of(type, found).text);
    if (elements.size() < kMostElements) elements.push_back(element_at(buffer_, offset, nullptr, buffers_));
  }

  const Variable& buffer_;
  const std::byte* expected_;
  Buffers buffers_;
  runtime::BoundBuffer found_;
  const FloatSums& sums_;
};

class Comparison {
 public:
  Comparison(const ir::Module& module, Findings& findings)
      : module_(module), findings_(findings), uses_(passes::count_uses(module)) {
    ir::walk(module.entry().body, [&](const Inst& inst) {
      if (atomic_of(inst)) atomics_.push_back(&inst);
    });
  }

  bool run(uint32_t subgroup_size, const runtime::Dispatch& dispatch, const Snapshot& initial,
           uint32_t count) {
    if (atomics_.empty()) return true;
    const std::vector<uint32_t> slots = initial.slots();
    initial.restore();
    const Interleaving usual_order{.workgroup_at = std::identity()};
    FloatSums sums;
    Outcomes usual(module_, dispatch, usual_order, sums, nullptr);
    if (!usual.run(subgroup_size)) return false;
    const Snapshot expected(slots, dispatch);

    bool keeps_workgroup_order = false;
    for (uint32_t number = 1; number <= count;) {
      initial.restore();
      Interleaving order = order_number(number, count_workgroups(dispatch));
      if (keeps_workgroup_order) order.workgroup_at = std::identity();
      Outcomes other(module_, dispatch, order, sums, keeps_workgroup_order ? nullptr : &usual);
      try {
        if (!other.run(subgroup_size)) return false;
      } catch (const Stuck&) {
        keeps_workgroup_order = true;
        continue;
      }
      for (const uint32_t slot : slots) {
        const Variable& buffer = *module_.buffers()[slot];
        const Differences differences(buffer, expected.contents(slot), dispatch.buffers, sums);
        if (differences.count != 0 && !buffer.is_provided())
          report(buffer, differences, involved(buffer, usual, other));
      }
      ++number;
    }
    return true;
  }

 private:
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
                       const Snapshot& initial, uint32_t count, Findings& findings) {
  return Comparison(module, findings).run(subgroup_size, dispatch, initial, count);
}

}  // namespace lanework::check

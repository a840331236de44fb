// The checker for tile kernels: races, accesses outside a buffer, false assumptions and failed assertions.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "check/coverage.h"
#include "check/findings.h"
#include "check/inspector.h"
#include "check/names.h"
#include "check/numbers.h"
#include "check/token_order.h"
#include "ir/log.h"
#include "ir/tiles.h"
#include "runtime/interp/tile_machine.h"

namespace lanework::check {
namespace {

using interp::ElementAccess;
using interp::TileValue;
using ir::Inst;
using ir::Op;

/// One execution of an access.
struct Execution {
  const Inst* inst = nullptr;
  AccessId id;
};

enum Use : uint8_t { kWrite, kRead, kAtomicWrite, kAtomicRead, kUses };
constexpr std::array<std::string_view, kUses> kUseNames{"write", "read", "atomic write", "atomic read"};

bool is_write(Use use) { return use == kWrite || use == kAtomicWrite; }

bool can_race(Use a, Use b) { return (is_write(a) || is_write(b)) && (a < kAtomicWrite || b < kAtomicWrite); }

/// For each granule of the memory that a kernel may write, and each kind of use, the execution that is
/// hardest to order. Bindings that overlap share their granules.
class Shadow {
 public:
  /// By Use, the indices of executions; 0 for none. It has room for atomics only if the kernel has any.
  using Cell = std::span<uint32_t>;

  Shadow(const ir::Module& module, const runtime::Dispatch& dispatch) {
    for (const ir::Variable* variable : module.variables) {
      const auto can_change_it = [&](const ir::Variable* other) {
        return other->writable && dispatch.buffers[variable->slot].overlaps(dispatch.buffers[other->slot]);
      };
      is_watched_[variable] = variable->writable || std::ranges::any_of(module.buffers(), can_change_it);
      if (is_watched_[variable])
        granule_ =
            std::gcd(std::gcd(granule_, variable->type->stride), interp::address_of(*variable, dispatch));
    }
    ir::walk(module.entry().body,
             [&](const Inst& inst) { uses_ = inst.op == Op::Update ? size_t{kUses} : uses_; });
  }

  bool watches(const ir::Variable& variable) const { return is_watched_[&variable]; }
  uint64_t granule() const { return granule_; }

  Cell at(uintptr_t address) {
    const uint64_t number = address >> std::countr_zero(granule_);
    if (!page_ || number / kPage != page_number_) {
      page_number_ = number / kPage;
      page_ = pages_.try_emplace(page_number_, kPage * uses_).first->second.data();
    }
    return {page_ + number % kPage * uses_, uses_};
  }

 private:
  static constexpr uint64_t kPage = 1024;

  ir::SideTable<ir::Variable, bool> is_watched_;
  uint64_t granule_ = 8;
  size_t uses_ = kAtomicWrite;
  std::unordered_map<uint64_t, std::vector<uint32_t>> pages_;
  uint32_t* page_ = nullptr;
  uint64_t page_number_ = 0;
};

class TileInspector final : public interp::TileObserver {
 public:
  TileInspector(const ir::Module& module, bool has_warnings, const runtime::Dispatch& dispatch,
                const std::function<void(uint64_t)>& progress, Findings& findings)
      : module_(module),
        has_warnings_(has_warnings),
        dispatch_(dispatch),
        progress_(progress),
        findings_(findings),
        shadow_(module, dispatch) {}

  bool begin_block(Id /*id*/) override {
    if (progress_ && blocks_ != 0) progress_(blocks_);
    next_ = {blocks_++, 0};
    tokens_.clear();
    return true;
  }

  void after(const Inst& inst, std::span<const TileValue> operands, std::span<const TileValue> results,
             std::span<const ElementAccess> elements) override {
    if (inst.op == Op::Assume) return check_assumption(inst, operands[0]);
    if (inst.op == Op::Join) {
      History joined;
      for (const TileValue& token : operands) joined.merge(tokens_[token[0]]);
      tokens_.push_back(std::move(joined));
    } else if (ir::TileAccess::is_one(inst)) {
      tokens_.push_back(check_access(inst, tokens_[operands[1][0]], elements));
    } else if (has_warnings_ && computes_floats(inst)) {
      const auto found = check_numbers(inst, operands, results[0],
                                       [&] { return event("operation", inst.origin.span, next_.block); });
      if (found) findings_.add({Kind::Nan, line_of(inst)}, id_of(next_.block), [&] { return *found; });
    }
  }

  Inspected finish(bool finished) {
    if (module_.log) report_assertions();
    if (has_warnings_ && finished) report_unwritten();
    return {finished ? Inspected::End::Finished : Inspected::End::Cancelled, blocks_ - (finished ? 0 : 1)};
  }

 private:
  Id id_of(uint32_t block) const { return runtime::id_of(block, dispatch_.workgroups); }

  uint32_t line_of(const Inst& inst) const { return module_.source->line_of(inst.origin.span.begin); }

  Finding::Event event(std::string_view action, Span span, uint32_t block,
                       const std::string& element = {}) const {
    const Position place = module_.source->position(span.begin);
    const std::string file(place.file);
    return {std::string(action),
            file,
            place.line,
            place.column,
            element,
            id_of(block),
            {},
            id_of(block),
            {{std::string(module_.entry().name), file, place.line}}};
  }

  void report_assertions() {
    const runtime::BoundBuffer& log = dispatch_.buffers.back();
    for (const ir::Log::Failure& failure :
         module_.log->failures({static_cast<const uint64_t*>(log.address), module_.log->words()})) {
      const Span span = failure.message->span;
      const auto block = static_cast<uint32_t>(failure.block);
      findings_.add({Kind::Assertion, module_.source->line_of(span.begin)}, id_of(block), [&] {
        return Description{{.message = failure.description(),
                            .hint = "trace that block to see the values that it tested",
                            .events = {event("operation", span, block)}},
                           span};
      });
    }
  }

  void report_unwritten() {
    const ir::SideTable<ir::Value, PointerUses> uses = find_pointer_uses(module_);
    for (const ir::Variable* buffer : module_.buffers()) {
      const runtime::BoundBuffer& own = dispatch_.buffers[buffer->slot];
      const auto reads_it = [&](const ir::Variable* other) {
        return uses[other->pointer].is_read && own.overlaps(dispatch_.buffers[other->slot]);
      };
      const Inst* write = uses[buffer->pointer].write;
      if (!write || std::ranges::any_of(module_.buffers(), reads_it)) continue;
      check_coverage(*buffer, *write, dispatch_.buffers, Client::Tester, findings_, [&](uint64_t offset) {
        return shadow_.at(interp::address_of(*buffer, dispatch_) + offset)[kWrite] != 0;
      });
    }
  }

  void check_assumption(const Inst& inst, const TileValue& holds) {
    for (uint32_t i = 0; i < holds.count(); ++i) {
      if (holds[i] != 0) continue;
      return findings_.add({Kind::FalseAssumption, line_of(inst)}, id_of(next_.block), [&] {
        return Description{
            {.message = holds.count() == 1
                            ? "this assumption is false"
                            : fmt::format("this assumption is false for element {} of the tile", i),
             .hint = "NVIDIA's compiler relies on it, and may give wrong results; weaken it, or change the "
                     "arguments",
             .events = {event("operation", inst.origin.span, next_.block)}},
            inst.origin.span};
      });
    }
  }

  /// Returns the history of the access's own token.
  History check_access(const Inst& inst, const History& before, std::span<const ElementAccess> elements) {
    const ir::TileAccess access(inst);
    const ir::Variable& memory = access.buffer();
    const uint64_t size = memory.type->stride;
    const uint64_t length =
        memory.is_buffer() ? dispatch_.buffers[memory.slot].size / size : memory.type->count;
    const bool is_watched = shadow_.watches(memory);
    History after = before;
    if (is_watched) {
      executions_.push_back({&inst, next_});
      after.add(next_);
      ++next_.position;
    }
    const History released = after;
    const bool is_atomic = access.is_atomic();
    const uintptr_t start = interp::address_of(memory, dispatch_);
    for (const ElementAccess& element : elements) {
      const Use use = is_atomic        ? (element.writes ? kAtomicWrite : kAtomicRead)
                      : element.writes ? kWrite
                                       : kRead;
      if (static_cast<uint64_t>(element.offset) >= length) {
        report_out_of_bounds(inst, use, element.offset, length);
      } else if (is_watched) {
        const uintptr_t address = start + element.offset * size;
        if (is_atomic) synchronise(inst, address, element.writes, released, after);
        for (uint64_t byte = 0; byte < size; byte += shadow_.granule())
          check_granule(shadow_.at(address + byte), use, element, is_atomic ? after : before);
      }
    }
    return after;
  }

  /// A release sequence goes on through read-modify-writes, and ends at an atomic store.
  void synchronise(const Inst& inst, uintptr_t address, bool writes, const History& released,
                   History& acquired) {
    if (const auto found = releases_.find(address); found != releases_.end()) {
      if (inst.atomic == Op::AtomicStore) {
        releases_.erase(found);
      } else if (has(inst.ordering, ir::Ordering::Acquire)) {
        acquired.merge(*found->second);
      }
    }
    if (!writes || !has(inst.ordering, ir::Ordering::Release)) return;
    // The elements of a tile usually have one past, so they share their future too.
    std::shared_ptr<const History>& sequence = releases_[address];
    if (last_release_.execution != executions_.size() || last_release_.before != sequence) {
      History longer = released;
      if (sequence) longer.merge(*sequence);
      last_release_ = {executions_.size(), sequence, std::make_shared<History>(std::move(longer))};
    }
    sequence = last_release_.after;
  }

  void check_granule(Shadow::Cell cell, Use use, const ElementAccess& element, const History& before) {
    const auto own = static_cast<uint32_t>(executions_.size() - 1);
    if (std::ranges::all_of(cell, std::logical_not())) return static_cast<void>(cell[use] = own);
    const bool is_per_block = !ir::TileAccess(*executions_.back().inst).buffer().is_buffer();
    const auto is_ordered = [&](uint32_t other) {
      const AccessId id = executions_[other].id;
      return other == 0 || before.contains(id) || (is_per_block && id.block != next_.block);
    };
    for (const Use earlier : {kWrite, kAtomicWrite, kRead, kAtomicRead}) {
      const uint32_t other = earlier < cell.size() ? cell[earlier] : 0;
      // Two elements of one store may share an address if they agree.
      if (can_race(earlier, use) && (other == own ? element.changes : !is_ordered(other)))
        report_race(executions_[other], earlier, use, element);
    }
    if (use == kWrite) std::ranges::fill(cell, 0);
    if (is_ordered(cell[use])) cell[use] = own;
  }

  void report_out_of_bounds(const Inst& inst, Use use, int64_t offset, uint64_t length) {
    const std::string_view name = ir::TileAccess(inst).buffer().name;
    findings_.add({Kind::OutOfBounds, line_of(inst), 0, name}, id_of(next_.block), [&] {
      const std::string element = fmt::format("{}[{}]", name, offset);
      return Description{
          {.message =
               fmt::format("out-of-bounds {} of {}: it has {} elements", kUseNames[use], element, length),
           .hint = "mask the pointers, or give the view extents and strides that fit its array",
           .variable = std::string(name),
           .element = element,
           .events = {event(kUseNames[use], inst.origin.span, next_.block, element)},
           .index = offset,
           .length = length},
          inst.origin.span};
    });
  }

  void report_race(const Execution& other, Use earlier, Use use, const ElementAccess& at) {
    const Inst& inst = *executions_.back().inst;
    const std::string_view name = ir::TileAccess(inst).buffer().name;
    const uint32_t own_line = line_of(inst);
    const uint32_t other_line = line_of(*other.inst);
    findings_.add(
        {Kind::Race, std::min(own_line, other_line), std::max(own_line, other_line), name},
        id_of(next_.block), [&] {
          const std::string element = fmt::format("{}[{}]", name, at.offset);
          const char* hint = &other == &executions_.back()
                                 ? "two elements of this store have one address; mask one, or use an atomic"
                             : other.id.block == next_.block
                                 ? "no token orders the two; give the later one the token of the earlier"
                                 : "blocks run in any order; give each its own elements, use atomics, or "
                                   "order them with a release and an acquire";
          return Description{
              {.message = fmt::format("{}-after-{} race on {}", is_write(use) ? "write" : "read",
                                      is_write(earlier) ? "write" : "read", element),
               .hint = hint,
               .variable = std::string(name),
               .element = element,
               .events = {event(kUseNames[use], inst.origin.span, next_.block, element),
                          event(kUseNames[earlier], other.inst->origin.span, other.id.block)}},
              inst.origin.span,
              {{other.inst->origin.span, fmt::format("it races with this {}", kUseNames[earlier])}}};
        });
  }

  struct Release {
    size_t execution = 0;
    std::shared_ptr<const History> before;
    std::shared_ptr<const History> after;
  };

  const ir::Module& module_;
  bool has_warnings_;
  const runtime::Dispatch& dispatch_;
  const std::function<void(uint64_t)>& progress_;
  Findings& findings_;
  Shadow shadow_;
  uint32_t blocks_ = 0;
  AccessId next_;
  std::vector<History> tokens_;  ///< By their numbers.
  std::vector<Execution> executions_{1};
  std::unordered_map<uintptr_t, std::shared_ptr<const History>> releases_;  ///< By address.
  Release last_release_;
};

}  // namespace

Inspected inspect_tiles(const ir::Module& module, bool has_warnings, const runtime::Dispatch& dispatch,
                        const std::function<void(uint64_t)>& progress, Findings& findings) {
  TileInspector inspector(module, has_warnings, dispatch, progress, findings);
  return inspector.finish(interp::run_tiles(module, dispatch, inspector).finished);
}

}  // namespace lanework::check

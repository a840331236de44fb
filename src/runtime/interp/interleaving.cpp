#include "runtime/interp/interleaving.h"

#include <algorithm>
#include <deque>
#include <random>

#include "runtime/interp/float_environment.h"
#include "runtime/interp/machine.h"

namespace lanework::interp {
namespace {

using Style = Interleaving::Style;

constexpr size_t kResidentWorkgroups = 4;
/// The atomics after which an invocation yields in any case, since it may be waiting for another.
constexpr uint64_t kLongestTurn = 256;
constexpr uint64_t kLongestFineTurn = 3;

class Scheduler final : private Observer {
 public:
  Scheduler(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
            const Interleaving& order, const AtomicWatcher& watch)
      : dispatch_(dispatch),
        order_(order),
        watch_(watch),
        invocations_(module.invocations()),
        plan_(make_plan(module, this)),
        random_(order.seed) {
    if (order.style == Style::Lockstep) {
      strand_width_ = invocations_;
    } else if (uses_subgroups_) {
      strand_width_ = subgroup_size;
    }
    for (size_t i = 0; i < (order.style == Style::Fine ? kResidentWorkgroups : 1); ++i)
      residents_.push_back(
          std::make_unique<Resident>(Resident{{module, plan_, subgroup_size, dispatch, this}}));
  }

  runtime::Outcome run() {
    for (uint64_t turn = 0; !residents_.empty();) {
      if (*dispatch_.cancelled) return {.finished = false};
      const auto place = residents_.begin() + static_cast<ptrdiff_t>(random_() % residents_.size());
      Resident& resident = **place;
      if (!resident.ready.empty()) {
        take_turn(resident);
      } else if (!resident.at_barrier.empty()) {
        resident.ready.swap(resident.at_barrier);
      } else if (turn < count_workgroups(dispatch_)) {
        begin(resident, order_.workgroup_at(turn++));
      } else {
        residents_.erase(place);
      }
    }
    return {};
  }

 private:
  using Strands = std::deque<std::unique_ptr<Machine::Strand>>;

  struct Resident {
    Machine machine;
    uint64_t workgroup = 0;
    Strands ready;  ///< The last is next.
    Strands at_barrier;
  };

  void begin(Resident& resident, uint64_t workgroup) const {
    resident.workgroup = workgroup;
    resident.machine.begin_workgroup(runtime::id_of(workgroup, dispatch_.workgroups));
    for (uint32_t first = 0; first < invocations_; first += strand_width_) {
      resident.ready.push_back(std::make_unique<Machine::Strand>(
          resident.machine.strand(first, std::min(first + strand_width_, invocations_))));
    }
  }

  void take_turn(Resident& resident) {
    Strands& ready = resident.ready;
    if (order_.style != Style::Backwards) std::swap(ready[random_() % ready.size()], ready.back());
    std::unique_ptr<Machine::Strand> strand = std::move(ready.back());
    ready.pop_back();
    running_ = resident.workgroup;
    const Machine::Pause pause = resident.machine.resume(
        *strand, order_.style == Style::Fine ? 1 + random_() % kLongestFineTurn : kLongestTurn);
    if (pause == Machine::Pause::BeforeAtomic) ready.push_front(std::move(strand));
    if (pause == Machine::Pause::AfterBarrier) resident.at_barrier.push_front(std::move(strand));
  }

  Interest interest_in(const ir::Inst& inst) override {
    uses_subgroups_ |= inst.is(ir::kSubgroup) || inst.is(ir::kFence);
    return {.after = inst.is(ir::kAtomic)};
  }
  bool begin_workgroup(std::array<uint32_t, 3> /*id*/,
                       std::span<const std::span<std::byte>> /*memory*/) override {
    return true;
  }
  void before(const Stop& /*stop*/) override {}
  void after(const Stop& stop) override { watch_(stop, running_); }

  const runtime::Dispatch& dispatch_;
  const Interleaving& order_;
  const AtomicWatcher& watch_;
  uint32_t invocations_;
  bool uses_subgroups_ = false;  ///< Found while the plan is made.
  Plan plan_;
  std::mt19937_64 random_;
  uint32_t strand_width_ = 1;
  std::vector<std::unique_ptr<Resident>> residents_;
  uint64_t running_ = 0;
};

}  // namespace

runtime::Outcome run_interleaved(const ir::Module& module, uint32_t subgroup_size,
                                 const runtime::Dispatch& dispatch, const Interleaving& order,
                                 const AtomicWatcher& watch) {
  const DefaultFloatEnvironment environment;
  runtime::Outcome outcome = Scheduler(module, subgroup_size, dispatch, order, watch).run();
  outcome.finished &= !*dispatch.cancelled;
  return outcome;
}

}  // namespace lanework::interp

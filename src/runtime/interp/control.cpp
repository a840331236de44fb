// The interpreter's main loop, and the control-flow steps, which update the execution mask.
#include <algorithm>

#include "runtime/interp/machine.h"

namespace lanework::interp {

Machine::Pause Machine::run_steps(uint32_t& position, uint64_t atomics) {
  using enum Step::Kind;
  while (true) {
    const Step& step = plan_.steps[position++];
    bool goes_on = true;
    switch (step.kind) {
      case Enter: constructs_[step.number] = {.waiting = active_.mask()}; break;
      case Branch: goes_on = branch(step); break;
      case Match: goes_on = match(step); break;
      case Rest: goes_on = activate(constructs_[step.number].waiting); break;
      case Exit: constructs_[step.number].left.insert(active_.mask()); break;
      case Join: goes_on = activate(constructs_[step.number].left); break;
      case Call: return_addresses_.push_back(position); [[fallthrough]];
      case Repeat:
        if (dispatch_.cancelled->load(std::memory_order_relaxed)) return Pause::Cancelled;
        goes_on = false;
        break;
      case Return:
        if (return_addresses_.empty()) return Pause::Ended;
        position = return_addresses_.back();
        return_addresses_.pop_back();
        break;
      case Barrier: return Pause::AfterBarrier;
      case Atomic:
        if (atomics-- == 0) return --position, Pause::BeforeAtomic;
        atomic(step);
        break;
      default: execute(step);
    }
    if (!goes_on) position = step.next;
  }
}

bool Machine::activate(const Mask& mask) {
  active_.assign(mask, invocations_);
  return !active_.empty();
}

bool Machine::take(ConstructMasks& construct, const Mask& chosen) {
  construct.waiting.erase(chosen);
  return activate(chosen);
}

// A Branch directly follows its Enter, so the waiting invocations are the active ones.
bool Machine::branch(const Step& step) {
  const Cell* condition = cells(step.a);
  Mask chosen;
  if (!is_uniform(step.a)) {
    active_.for_each([&](uint32_t lane) {
      chosen.words[lane / Mask::kWordBits] |= uint64_t{condition[lane] != 0} << lane % Mask::kWordBits;
    });
  } else if (condition[active_.first()] != 0) {
    chosen = active_.mask();
  }
  return take(constructs_[step.number], chosen);
}

bool Machine::match(const Step& step) {
  const Cell* selector = cells(step.a);
  ConstructMasks& construct = constructs_[step.number];
  Mask chosen;
  Lanes(construct.waiting, invocations_).for_each([&](uint32_t lane) {
    if (std::binary_search(step.table, step.table + step.count, selector[lane])) chosen.insert(lane);
  });
  return take(construct, chosen);
}

}  // namespace lanework::interp
